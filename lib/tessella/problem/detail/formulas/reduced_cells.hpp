#pragma once

#include "tessella/problem/detail/formulas/formula_kernel.hpp"
#include "tessella/problem/detail/formulas/reduced_rows.hpp"

namespace tessella::detail {

/// The cells that a reduction sees: a field, a formula or the rows of a table, under the step's `where`. Formulas are
/// evaluated a slab at a time, so they take no array of the grid's size.
class ReducedCells {
 public:
  /// The type of a formula's cells.
  enum class As { written, float64, condition };

  ReducedCells(Planner& planner, const Formula& values, As as);

  Type type() const { return type_; }
  std::string algorithm() const { return kernel_ ? kernel_->algorithm() + " formula, one pass" : "one pass"; }
  const Distribution& grid() const { return *grid_; }
  /// For a step that needs `scratch` bytes beside it, which are at least those of `statistics`.
  std::size_t workspace_bytes(std::size_t scratch) const;
  std::byte* scratch(const StepArguments& call) const { return arena_.scratch(call.workspace); }

  /// Calls `visit(values, mask)` with packed cells of this rank's block. The mask is null without a `where`.
  void each(const StepArguments& call, const Sample::Visit& visit) const;
  /// For this call.
  Sample sample(const StepArguments& call) const;
  /// Of all ranks' cells.
  Statistics statistics(const StepArguments& call) const;
  /// The sum of the float64 cells and of their squares, each cell first multiplied by `factor`. It is slow.
  std::array<double, 2> scaled_sums(const StepArguments& call, double factor) const;

 private:
  std::optional<ReducedRows> rows_;
  DistributionPtr grid_;
  Type type_;
  std::optional<int> field_;
  int input_ = 0;
  bool masked_ = false;
  std::shared_ptr<FormulaKernel> kernel_;
  Arena arena_;
  Arena::Part for_kernel_;
};

}  // namespace tessella::detail
