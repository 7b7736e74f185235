#pragma once

#include "tessella/formula/detail/interpret/evaluator.hpp"
#include "tessella/problem/detail/formulas/field_formulas.hpp"

namespace tessella::detail {

/// Formulas of one grid as one graph.
struct LoweredFormulas {
  const std::vector<FieldFormula>& formulas;
  Graph graph{};
  std::vector<int> fields{};  ///< the problem's field behind each input
  std::vector<GraphInput> inputs{};

  const Grid& grid() const { return formulas[0].info.grid; }
};

/// What one kernel is asked for.
struct KernelRequest {
  std::vector<Root> roots;
  std::vector<Type> outputs;
  EvaluatorOptions options;
  int reduced = -1;
  /// To take several passes of the loop at once: the field that each root is assigned to.
  std::vector<int> assigned{};
};

/// Computes nodes of that graph in one pass, after the kernels of the parts that it does not expand.
class GraphKernel {
 public:
  GraphKernel(Planner& planner, const LoweredFormulas& lowered, KernelRequest request);

  /// The passes that a run takes. If several were asked for and cannot be had, it is 1, and the kernel is of no use.
  int passes() const { return passes_; }
  bool reduces() const { return evaluator_->reduces(); }
  std::string algorithm() const;
  std::size_t workspace_bytes() const { return arena_.bytes(); }
  /// Of the whole arrays that a run writes and reads in its workspace.
  double stored_bytes() const { return stored_bytes_; }

  /// `call.in` has the graph's inputs, and then any array that is passed on.
  void run(Call call, const ScalarValues& scalars);

 private:
  struct Stored {
    std::unique_ptr<GraphKernel> kernel;
    Arena::Cells cells;
  };

  void plan_stored(Planner& planner, const LoweredFormulas& lowered, const EvaluatorOptions& options);
  int stored_parts() const;

  std::vector<GraphInput> inputs_;
  std::vector<Stored> stored_;  ///< in the order of the inputs that they make
  bool passes_on_;
  Arena arena_;
  double stored_bytes_ = 0;
  int passes_ = 1;
  std::unique_ptr<Evaluator> evaluator_;
  std::vector<Array> in_;
};

}  // namespace tessella::detail
