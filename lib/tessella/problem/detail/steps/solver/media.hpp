#pragma once

#include "tessella/problem/detail/formulas/formula_kernel.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"
#include "tessella/solve/detail/diffusion.hpp"

// What the steps that solve share.
namespace tessella::detail {

inline const StepKey tolerance_key{"tolerance",
                                   "of the cells' imbalances, relative to all that enters and leaves; default 1e-8",
                                   false, KeyType::formula};

/// The cells of a formula: those of its field if it is only that, bytes if it is a condition, or else float64.
class FormulaCells {
 public:
  /// Without a formula, all are `otherwise`. It takes its memory from the arena.
  FormulaCells(Planner& planner, std::optional<FieldFormula> formula, const Grid& grid, double otherwise, Arena& arena);

  /// The sizes of the formula's terms, in the same memory. None if it is not computed in float64.
  std::optional<FormulaCells> term_sizes(Planner& planner, Arena& arena) const;
  CellValues evaluate(const StepArguments& call, std::byte* scratch) const;

 private:
  double otherwise_;
  int input_ = -1;
  FieldFormula formula_{};
  std::shared_ptr<FormulaKernel> kernel_;
  Arena::Cells cells_{};
};

/// On a field's grid, under the step's boundary. Its coefficients are still to be given.
Medium medium_of(Planner& planner, const FieldInfo& field);
/// With the step's tolerance.
Load load_of(StepSetup& setup, const Medium& medium);

/// Notes in the contract what the solver will take and send. `is_dense` says that all cells are known to conduct.
void declare_solver(Planner& planner, const Medium& medium, bool is_dense);

StepKind tortuosity_step();

}  // namespace tessella::detail
