#include "tessella/problem/detail/formulas/exactness.hpp"

#include <algorithm>

namespace tessella::detail {

int ExactnessCheck::first_inexact_node(const std::vector<Range>& fields,
                                       const std::function<Range(int)>& scalar) const {
  const RangeInputs inputs{[&](const Read& read) { return fields[read.field]; }, scalar, formula_.info.grid.shape};
  return first_inexact(graph_, root_, ranges_of(graph_, inputs), formula_.exactness);
}

std::optional<ExactnessCheck> ExactnessCheck::for_formula(Planner& planner, const FieldFormula& formula) {
  const auto type_of_field = [&](int field) { return planner.state.fields[field].now().type; };
  const auto is_wide = [](Type type) { return !is_float(type) && size_of(type) >= 4; };
  if (!is_wide(formula.info.type) && std::ranges::none_of(formula.fields, is_wide, type_of_field)) return std::nullopt;
  ExactnessCheck check;
  check.formula_ = formula;
  check.grid_ = std::make_shared<const Distribution>(planner.distribution(formula.info.grid));
  check.root_ = lower_formula(planner, formula, check.fields_, check.graph_);
  std::vector<Range> widest(check.fields_.size());
  std::ranges::transform(check.fields_, widest.begin(), Range::of_type, type_of_field);
  const bool may_round = check.first_inexact_node(widest, [](int) { return Range{.whole = true}; }) >= 0;
  return may_round ? std::optional(std::move(check)) : std::nullopt;
}

void ExactnessCheck::run(const StepArguments& call, std::byte* workspace) const {
  std::vector<Range> ranges;
  for (const int number : fields_) {
    Field& field = call.state.fields[number];
    Range& range = ranges.emplace_back(Range::of_type(field.array.type));
    if (!range.whole) continue;
    const Statistics cells = field.statistics ? *field.statistics : grid_->statistics(field.array, nullptr, workspace);
    field.statistics = cells;
    range = {static_cast<double>(cells.whole_least), static_cast<double>(cells.whole_most), true, false};
  }
  const int node = first_inexact_node(ranges, [&](int scalar) { return Range::of(call.state.scalar_value(scalar)); });
  if (node < 0) return;
  const bool is_read = graph_[node].op == Op::read;
  formula_.source->fail(
      is_read ? "'" + call.state.fields[fields_[graph_[node].read.field]].name + "' holds" : "this formula can make",
      " whole numbers of 2^53 or more, which its float64 arithmetic would round; if they may be rounded, first store "
      "them in a field that is declared with 'type: float64'");
}

}  // namespace tessella::detail
