#pragma once

#include "tessella/problem/detail/formulas/row_formula.hpp"
#include "tessella/problem/detail/planning/planner.hpp"
#include "tessella/regions/detail/levels/sample.hpp"

namespace tessella::detail {

/// The table of the first column that the formula names, if it names any.
std::optional<int> table_in(const State& state, const Formula& formula);

/// The rows that a reduction sees: a formula of a table's columns, under the step's `where`.
class ReducedRows {
 public:
  /// Empty if neither formula names a column.
  static std::optional<ReducedRows> of(const Planner& planner, const Formula& values);

  /// That of a bare column, or else float64.
  Type type() const { return type_; }
  /// Calls `visit` with the values in the space's memory, if this rank has any.
  void each(const StepArguments& call, const Sample::Visit& visit) const;

 private:
  ReducedRows(const Planner& planner, const Formula& values, int table);

  int table_;
  RowFormula values_;
  std::optional<RowFormula> where_;
  std::set<std::string> batch_variables_;  ///< as passes name them
  Type type_ = Type::float64;
};

}  // namespace tessella::detail
