#include "tessella/problem/detail/planning/scalar_formula.hpp"

#include <algorithm>

namespace tessella::detail {
namespace {

/// Throws if a field has a spacing on that axis, as 1 would then be a guess.
void require_no_spacing(const State& state, int axis, const std::string& name) {
  for (const Field& field : state.fields) {
    if (!field.info || field.info->grid.spacing[axis] == 1) continue;
    fail("'", name, "' is the grid's spacing here, but only the field '", field.name,
         "' states one; give the grid a 'spacing', or take the field's with reduce: {name: h, max: ", name, " + 0 * ",
         field.name, "}");
  }
}

/// hx, nx and their like.
std::optional<Symbol> grid_symbol(const State& state, const Keys& grid, const std::string& name) {
  const std::size_t axis = name.size() == 2 ? std::string_view("zyx").find(name[1]) : std::string::npos;
  if (axis == std::string::npos || (name[0] != 'h' && name[0] != 'n')) return std::nullopt;
  const auto* shape = grid.find<NumberList>("shape");
  const auto* given = name[0] == 'n' ? shape : grid.find<NumberList>("spacing");
  const bool has_axis = shape == nullptr || axis + shape->items.size() >= 3;
  if (!has_axis || (given == nullptr ? shape == nullptr : given->is_list && axis + given->items.size() < 3))
    return std::nullopt;
  if (given == nullptr) {
    require_no_spacing(state, static_cast<int>(axis), name);
    return Symbol{Symbol::Kind::constant, 1};
  }
  const Formula& value = given->items[given->is_list ? axis + given->items.size() - 3 : 0];
  return Symbol{Symbol::Kind::constant, static_cast<double>(ScalarFormula(state, value)(state))};
}

class ScalarNames final : public Names {
 public:
  ScalarNames(const State& state, const Keys* grid, std::vector<int>& used) : state_(state), grid_(grid), used_(used) {}

  std::optional<Symbol> find(const std::string& name) override {
    const auto found = state_.find(name);
    if (!found) return grid_ != nullptr ? grid_symbol(state_, *grid_, name) : std::nullopt;
    if (found->is_field) fail("'", name, "' is a field, but one number is needed here; reduce or probe it first");
    const Symbol symbol = scalar_symbol(state_, found->number);
    if (symbol.kind == Symbol::Kind::scalar && std::ranges::count(used_, symbol.number) == 0)
      used_.push_back(symbol.number);
    return symbol;
  }
  double fixed_value(int scalar) override { return state_.scalar_value(scalar); }
  std::vector<std::string> all() const override { return state_.all_names(); }

 private:
  const State& state_;
  const Keys* grid_;
  std::vector<int>& used_;
};

}  // namespace

Symbol scalar_symbol(const State& state, int scalar) {
  const Scalar& named = state.scalars[scalar];
  if (named.is_file)
    fail("'", named.name, "' is a file, not a number; 'read' it into a field, with file: \"{", named.name, "}\"");
  if (named.kind == Scalar::Kind::histogram) fail("'", named.name, "' is a histogram, not one number");
  if (named.kind == Scalar::Kind::table)
    fail("'", named.name, "' is a table, not one number; reduce one of its columns, such as ", named.name, ".label");
  if (named.kind == Scalar::Kind::points)
    fail("'", named.name, "' has a value for each point; reduce ", named.name, ".value, or probe one point");
  if (named.kind == Scalar::Kind::parameter) return {Symbol::Kind::constant, state.scalar_value(scalar)};
  return {Symbol::Kind::scalar, 0, scalar};
}

ScalarFormula::ScalarFormula(const State& state, const Formula& formula, const Keys* grid) : formula_(&formula) {
  if (formula.literal) return;
  ScalarNames names(state, grid, scalars_);
  formula.with_caret([&] { root_ = lower(formula.syntax, names, {}, true, graph_); });
  if (const auto bare = state.find(formula.bare_name())) bare_ = bare->number;
}

void ScalarFormula::require_fixed(const State& state) const {
  for (const int scalar : scalars_) {
    if (const Scalar& used = state.scalars[scalar]; used.kind == Scalar::Kind::result)
      formula_->fail("this number decides a shape or a reach, so it cannot use the result '", used.name, "'");
  }
}

bool ScalarFormula::ready(const State& state) const {
  return std::ranges::all_of(scalars_, [&](int scalar) { return state.scalars[scalar].value.has_value(); });
}

long double ScalarFormula::operator()(const State& state) const {
  if (const auto& literal = formula_->literal) return *literal;
  graph_.evaluate([&](int scalar) { return state.scalar_value(scalar); }, values_);
  return bare_ >= 0 ? state.scalars[bare_].value.value_or(0) : values_[root_];
}

std::optional<double> ScalarFormula::estimate(const State& state) const {
  const auto foreseen = std::bind_front(foreseen_value, std::cref(state));
  if (std::ranges::any_of(scalars_, is_nan<double>, foreseen)) return std::nullopt;
  return scalars_.empty() ? static_cast<double>((*this)(state)) : graph_.value_of(root_, foreseen);
}

std::string ScalarFormula::values_text(const State& state) const {
  std::vector<std::string> parts;
  for (const int number : scalars_) {
    const Scalar& scalar = state.scalars[number];
    parts.push_back(scalar.value ? text(scalar.name, " = ", *scalar.value) : scalar.name + " has no value");
  }
  return parts.empty() ? "" : " (" + joined(parts) + ")";
}

std::optional<double> initial_value(const State& initial, const Formula& formula, const Keys& grid) {
  try {
    const ScalarFormula bound(initial, formula, &grid);
    return bound.scalars().empty() ? std::optional<double>(bound(initial)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // it names a loop variable or a result
  }
}

double foreseen_value(const State& state, int scalar) {
  return static_cast<double>(state.scalars[scalar].foreseen().value_or(not_a_number<double>));
}

}  // namespace tessella::detail
