#pragma once

#include "tessella/formula/detail/interpret/evaluator.hpp"
#include "tessella/problem/detail/formulas/exactness.hpp"

namespace tessella::detail {

/// Work that a kernel may take over from the steps around it.
struct Fusion {
  /// The formula whose statistics are wanted.
  int reduced = -1;
  /// To take several passes of the loop at once: the field that each formula assigns.
  std::vector<int> assigned{};
  /// Whether the outputs go to a sink, a slab at a time; and a field whose cells follow them there.
  bool in_slabs = false;
  std::optional<int> passed_on{};
};

/// Formulas of one grid, evaluated in one pass. It adds the fields that they read to the step's inputs.
class FormulaKernel {
 public:
  FormulaKernel(Planner& planner, const std::vector<FieldFormula>& formulas, const Fusion& fusion = {});

  /// The passes that a run takes. If several were asked for and cannot be had, it is 1, and the kernel is of no use.
  int passes() const { return passes_; }
  /// The same on every rank.
  bool reduces() const { return reduces_; }
  /// Collective. Of the last `run`, if it reduces.
  Statistics statistics() const { return grid_.merged(statistics_); }
  std::string algorithm() const { return evaluator_->algorithm(); }
  std::size_t workspace_bytes() const;
  /// Before the run, inside a repeat: the terms of each formula that is linear. `field` holds the formula's number.
  const std::vector<LinearRule>& linear() const { return linear_; }

  /// Collective. `own` has the outputs or the sink, and the workspace; the inputs and the numbers are those of `call`.
  void run(const StepArguments& call, Call own);

 private:
  Root add_formula(Planner& planner, const FieldFormula& formula, std::vector<int>& fields, Graph& graph);

  Distribution grid_;
  std::size_t first_input_;
  std::size_t inputs_ = 0;
  std::size_t check_bytes_ = 0;
  int passes_ = 1;
  int formulas_ = 0;
  bool reduces_ = false;
  Statistics statistics_;
  std::unique_ptr<Evaluator> evaluator_;
  std::vector<ExactnessCheck> checks_;
  std::vector<LinearRule> linear_;
};

}  // namespace tessella::detail
