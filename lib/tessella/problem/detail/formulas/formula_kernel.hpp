#pragma once

#include "tessella/formula/detail/ir/runge_kutta.hpp"
#include "tessella/problem/detail/formulas/exactness.hpp"
#include "tessella/problem/detail/formulas/graph_kernel.hpp"

namespace tessella::detail {

/// Makes a kernel's formulas rates, and its outputs a stage of a time step.
struct TimeStage {
  RungeKuttaStage weights;
  std::vector<int> fields;  ///< all that evolve
  std::vector<Type> types;  ///< of their stages
  std::size_t first = 0;    ///< the place among them of the first formula's
};

/// Work that a kernel may take over from the steps around it.
struct Fusion {
  /// The formula whose statistics are wanted.
  int reduced = -1;
  /// To take several passes of the loop at once: the field that each formula assigns.
  std::vector<int> assigned{};
  /// Whether the outputs go to a sink, a slab at a time; and a field whose cells follow them there.
  bool in_slabs = false;
  std::optional<int> passed_on{};
  std::optional<TimeStage> stage{};
};

/// Whether one kernel can have both. Beside their fields, it may read so many arrays for each formula.
bool share_a_kernel(const std::vector<FieldFormula>& group, const FieldFormula& formula, std::size_t more_inputs = 0);

/// Formulas of one grid, evaluated in one pass. It adds the fields that they read to the step's inputs.
class FormulaKernel {
 public:
  FormulaKernel(Planner& planner, const std::vector<FieldFormula>& formulas, const Fusion& fusion = {});

  /// The passes that a run takes. If several were asked for and cannot be had, it is 1, and the kernel is of no use.
  int passes() const { return kernel_->passes(); }
  /// The same on every rank.
  bool reduces() const { return reduces_; }
  /// Collective. Of the last `run`, if it reduces.
  Statistics statistics() const { return grid_.merged(statistics_); }
  std::string algorithm() const { return kernel_->algorithm(); }
  std::size_t workspace_bytes() const;
  /// Before the run, inside a repeat: the terms of each formula that is linear. `field` holds the formula's number.
  const std::vector<LinearRule>& linear() const { return linear_; }

  /// Collective. `own` has the outputs or the sink, and the workspace; the inputs and the numbers are those of `call`.
  /// A TimeStage reads the earlier `stages`, which have an array for each of its fields.
  void run(const StepArguments& call, Call own, std::span<const Array> stages = {});

 private:
  /// Where an input's array is.
  struct Source {
    bool is_stage;
    std::size_t place;
  };

  int add_formula(Planner& planner, const FieldFormula& formula, LoweredFormulas& lowered);
  /// Has the rates read the latest stage, and makes their roots the next.
  void add_stage(Planner& planner, const TimeStage& stage, LoweredFormulas& lowered, std::vector<Root>& roots);

  Distribution grid_;
  std::vector<Source> sources_;
  std::vector<Array> in_;
  std::size_t check_bytes_ = 0;
  bool reduces_ = false;
  Statistics statistics_;
  std::unique_ptr<GraphKernel> kernel_;
  std::vector<ExactnessCheck> checks_;
  std::vector<LinearRule> linear_;
};

}  // namespace tessella::detail
