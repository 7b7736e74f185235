#pragma once

#include "tessella/distributed/detail/halos.hpp"
#include "tessella/formula/detail/interpret/evaluator.hpp"
#include "tessella/problem/detail/formulas/exactness.hpp"

namespace tessella::detail {

/// Work that a kernel may take over from the steps around it.
struct Fusion {
  /// The formula whose statistics are wanted.
  int reduced = -1;
  /// To take several passes of the loop at once: the field that each formula assigns.
  std::vector<int> assigned{};
};

/// Formulas of one grid, evaluated in one pass. It adds the fields that they read to the step's inputs.
class FormulaKernel {
 public:
  FormulaKernel(Planner& planner, const std::vector<FieldFormula>& formulas, const Fusion& fusion = {});

  /// The passes that a run takes. If several were asked for and cannot be had, it is 1, and the kernel is of no use.
  int passes() const { return passes_; }
  bool reduces() const { return evaluator_->reduces(); }
  /// Of this rank's cells in the last `run`, if it reduces.
  const Statistics& statistics() const { return statistics_; }
  std::string algorithm() const { return evaluator_->algorithm(); }
  std::size_t workspace_bytes() const;
  /// Before the run, inside a repeat: the terms of each formula that is linear. `field` holds the formula's number.
  const std::vector<LinearRule>& linear() const { return linear_; }

  /// Collective. Calls `visit(box, compute)` for each piece of this rank's subdomain. `compute` fills an array for
  /// each formula, with any part of the piece.
  template <class Visit>
  void each_piece(const StepArguments& call, std::byte* workspace, const Watch& watch, const Visit& visit) {
    for (const ExactnessCheck& check : checks_) check.run(call, workspace);
    halos_->run(call.in.subspan(first_input_, inputs_), workspace, [&](std::size_t piece, std::span<const Array> in) {
      visit(halos_->pieces()[piece].out, [&](std::span<const Array> out) {
        evaluator_->run({in, out, nullptr, watch, workspace + halos_->workspace_bytes(), &statistics_},
                        [&call](int scalar) { return call.state.scalar_value(scalar); });
      });
    });
  }
  /// Collective. `out` has an array for each formula, which holds the subdomain.
  void run(const StepArguments& call, std::span<const Array> out, std::byte* workspace, const Watch& watch = {});

 private:
  Root add_formula(Planner& planner, const FieldFormula& formula, std::vector<int>& fields, Graph& graph);

  std::size_t first_input_;
  std::size_t inputs_ = 0;
  std::size_t check_bytes_ = 0;
  int passes_ = 1;
  int formulas_ = 0;
  Statistics statistics_;
  std::unique_ptr<Halos> halos_;
  std::unique_ptr<Evaluator> evaluator_;
  std::vector<ExactnessCheck> checks_;
  std::vector<LinearRule> linear_;
  std::vector<Array> parts_;
};

}  // namespace tessella::detail
