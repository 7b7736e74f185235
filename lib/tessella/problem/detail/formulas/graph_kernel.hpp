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
  bool reduces() const { return kernels_.back().evaluator->reduces(); }
  std::string algorithm() const;
  std::size_t workspace_bytes() const { return arena_.bytes(); }
  /// Of the whole arrays that a run writes and reads in its workspace.
  double stored_bytes() const { return stored_bytes_; }

  /// `call.in` has the graph's inputs, and then any array that is passed on.
  void run(const Call& call, const ScalarValues& scalars);

 private:
  struct Kernel {
    std::vector<GraphInput> inputs;
    std::unique_ptr<Evaluator> evaluator;
    int stores = -1;  ///< the node, if it is a stored part's
  };

  /// Adds it, after those of its parts that have none yet. A block in time that cannot be had adds nothing.
  void add_kernel(Planner& planner, const LoweredFormulas& lowered, Extraction& extraction, KernelRequest request,
                  int stores);
  void add_stored(Planner& planner, const LoweredFormulas& lowered, Extraction& extraction, const GraphInput& part,
                  const EvaluatorOptions& options);

  std::vector<Kernel> kernels_;
  std::map<int, Arena::Cells> stored_;  ///< by node
  bool passes_on_;
  Arena arena_;
  double stored_bytes_ = 0;
  int passes_ = 1;
  std::vector<Array> in_;
};

}  // namespace tessella::detail
