#pragma once

#include "tessella/problem/detail/planning/state.hpp"

namespace tessella::detail {

/// A formula of a table's columns and of numbers, which has a value for each row.
class RowFormula {
 public:
  /// Its text names a column as `prefix` and then one of `known`. A number of the user's hides a column.
  RowFormula(const State& state, const Formula& formula, const std::string& prefix,
             const std::vector<std::string>& known);

  /// That it uses, without the prefix.
  const std::vector<std::string>& columns() const { return columns_; }
  /// Whether it is nothing but its one column.
  bool is_bare() const { return graph_.size() == 1 && columns_.size() == 1; }
  std::vector<double> values(const State& state, const RegionTable& table) const;

 private:
  std::vector<std::string> columns_;
  Graph graph_;
  int root_ = 0;
};

}  // namespace tessella::detail
