#pragma once

#include "tessella/problem/detail/formulas/formula_kernel.hpp"

namespace tessella::detail {

/// The cells that a reduction sees: a field or a formula, under the step's `where`. Formulas are evaluated a slab at a
/// time, so they take no array of the grid's size.
class ReducedCells {
 public:
  /// The type of a formula's cells.
  enum class As { written, float64, condition };

  ReducedCells(Planner& planner, const Formula& values, As as);

  Type type() const { return type_; }
  std::string algorithm() const { return kernel_ ? kernel_->algorithm() + " formula, one pass" : "one pass"; }
  std::size_t workspace_bytes() const {
    return values_bytes_ + mask_bytes_ + (kernel_ ? aligned(kernel_->workspace_bytes()) : 0);
  }

  /// Calls `visit(values, mask)` with packed cells of this rank's subdomain. The mask is null without a `where`.
  void each(const StepArguments& call, const std::function<void(const Array&, const bool*)>& visit) const;
  /// Of all ranks' cells. Uses `statistics_workspace` bytes after its own.
  Statistics statistics(const StepArguments& call) const;
  /// The sum of the float64 cells and of their squares, each cell first multiplied by `factor`. It is slow.
  std::array<double, 2> scaled_sums(const StepArguments& call, double factor) const;

 private:
  void plan_slabs(Planner& planner, const Grid& grid, bool masked);

  Communicator comm_;
  Array grid_;
  Type type_;
  std::optional<int> field_;
  int input_ = 0;
  Index3 slab_{};
  std::shared_ptr<FormulaKernel> kernel_;
  std::size_t values_bytes_ = 0;
  std::size_t mask_bytes_ = 0;
};

}  // namespace tessella::detail
