#include "tessella/problem/detail/formulas/row_formula.hpp"

#include <algorithm>

#include "tessella/problem/detail/planning/scalar_formula.hpp"

// In the graph, column k is the scalar with the number -1 - k.
namespace tessella::detail {
namespace {

class RowNames final : public Names {
 public:
  RowNames(const State& state, const std::string& prefix, const std::vector<std::string>& known,
           std::vector<std::string>& used)
      : state_(state), prefix_(prefix), known_(known), used_(used) {}

  std::optional<Symbol> find(const std::string& name) override {
    const auto found = state_.find(name);
    const std::string column = name.starts_with(prefix_) ? name.substr(prefix_.size()) : "";
    const bool is_number = found && !found->is_field && state_.scalars[found->number].is_number();
    if (!is_number && std::ranges::count(known_, column) > 0) {
      const auto number = static_cast<int>(std::ranges::find(used_, column) - used_.begin());
      if (number == std::ssize(used_)) used_.push_back(column);
      return Symbol{Symbol::Kind::scalar, 0, -1 - number};
    }
    if (found && found->is_field)
      fail("'", name, "' is a field, but this formula has a value for each region, not for each cell");
    if (found) return scalar_symbol(state_, found->number);
    if (prefix_.empty() && name.find('.') != std::string::npos)
      fail("this step measures for itself, so write the bare column, '", name.substr(name.find('.') + 1), "'");
    if (!prefix_.empty() && !column.empty())
      fail("the table has no column '", column, "'; it has ", joined(known_), "; ask for others with 'columns'");
    if (name.find('.') != std::string::npos)
      fail("a step reads the columns of one table, and this has those of '", prefix_.substr(0, prefix_.size() - 1),
           "'");
    return std::nullopt;
  }
  double fixed_value(int scalar) override { return state_.scalar_value(scalar); }
  std::vector<std::string> all() const override {
    std::vector<std::string> names = state_.all_names();
    for (const std::string& column : known_) names.push_back(prefix_ + column);
    return names;
  }

 private:
  const State& state_;
  const std::string& prefix_;
  const std::vector<std::string>& known_;
  std::vector<std::string>& used_;
};

}  // namespace

RowFormula::RowFormula(const State& state, const Formula& formula, const std::string& prefix,
                       const std::vector<std::string>& known) {
  RowNames names(state, prefix, known, columns_);
  formula.with_caret([&] { root_ = lower(formula.syntax, names, {}, true, graph_); });
}

std::vector<double> RowFormula::values(const State& state, const RegionTable& table) const {
  std::vector<const RegionTable::Column*> used(columns_.size());
  std::ranges::transform(columns_, used.begin(), [&](const std::string& name) { return &table.column(name); });
  std::size_t row = 0;
  const ScalarValues value = [&](int number) {
    return number < 0 ? used[-1 - number]->at(row) : state.scalar_value(number);
  };
  std::vector<double> results(table.rows()), nodes;
  for (; row < results.size(); ++row) {
    graph_.evaluate(value, nodes);
    results[row] = nodes[root_];
  }
  return results;
}

}  // namespace tessella::detail
