#include "tessella/problem/detail/formulas/field_formulas.hpp"

#include <algorithm>

#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/planning/scalar_formula.hpp"

namespace tessella::detail {
namespace {

class FieldNames final : public Names {
 public:
  FieldNames(Planner& planner, const FieldInfo& value, std::vector<int>& fields)
      : planner_(planner), value_(value), fields_(fields) {}

  std::optional<Symbol> find(const std::string& name) override {
    const State& state = planner_.state;
    const auto found = state.find(name);
    if (!found) return std::nullopt;
    if (!found->is_field) return scalar_symbol(state, found->number);
    const auto number = static_cast<int>(std::ranges::find(fields_, found->number) - fields_.begin());
    if (number == std::ssize(fields_)) fields_.push_back(found->number);
    const FieldInfo& info = state.fields[found->number].now();
    return Symbol{Symbol::Kind::field, 0, number, info.type, info.rules};
  }
  double fixed_value(int scalar) override {
    const Scalar& used = planner_.state.scalars[scalar];
    if (used.kind == Scalar::Kind::result)
      fail("this number decides a reach, so it cannot use the result '", used.name, "'");
    if (scalar == planner_.state.time || scalar == planner_.state.time_step)
      fail("this number decides a reach, so it cannot use the time");
    planner_.depend_on(scalar);
    return planner_.state.scalar_value(scalar);
  }
  std::vector<std::string> all() const override {
    std::vector<std::string> names = planner_.state.all_names();
    std::ranges::copy(functions(), std::back_inserter(names));
    return names;
  }
  std::vector<std::string> functions() const override {
    std::vector<std::string> names;
    for (const auto& [name, definition] : planner_.context.model.definitions.all()) names.push_back(name);
    return names;
  }
  AxisRules boundary_of(const std::string& definition) override {
    FieldInfo own{.grid = value_.grid};
    set_boundary(planner_, planner_.context.model.defined_boundaries.at(definition), own);
    if (has_rule(own.rules, Rule::ignore))
      fail("the boundary of '", definition, "' is 'ignore', which only morphology takes");
    AxisRules rules;
    for (int axis = 0; axis < 3; ++axis) {
      require_slope_spacing(own.rules, own.grid, axis);
      if (own.rule_basis[axis][0] == Basis::stated) rules[axis] = own.rules[axis];
    }
    return rules;
  }
  FaceRules own_boundary() const override { return value_.rules; }

 private:
  Planner& planner_;
  const FieldInfo& value_;
  std::vector<int>& fields_;
};

/// Throws unless the field lies on the grid so far, and adds to that what only the field knows.
void reconcile(const Field& field, const std::string& other, Grid& grid, std::size_t position) {
  const Grid& own = field.now().grid;
  const auto refuse = [&](const char* what, const std::string& mine, const std::string& theirs) {
    throw FormulaError(text("'", field.name, "' has ", what, " ", mine, ", but ", other, " has ", what, " ", theirs),
                       position);
  };
  if (own.rank != grid.rank || own.shape != grid.shape)
    refuse("shape", shape_text(own.shape, own.rank), shape_text(grid.shape, grid.rank));
  if (own.mirrors(grid)) {
    throw FormulaError(text("'", field.name, "' and ", other,
                            " run in opposite directions along an axis, so their cells lie in different places; save "
                            "both files with one orientation"),
                       position);
  }
  if (!own.has_spacing()) return;
  if (!grid.has_spacing()) {
    const bool keeps_origin = grid.origin != Spacing{} && own.origin == Spacing{} && !own.orientation;
    const Spacing origin = keeps_origin ? grid.origin : own.origin;
    grid = own;
    grid.origin = origin;
    return;
  }
  Grid merged = grid;
  for (int axis = 0; axis < 3; ++axis) {
    if (merged.known[axis] == Known::unknown && own.known[axis] == Known::stated) merged.state(axis, own.spacing[axis]);
  }
  if (merged.unit.empty()) merged.unit = own.unit;
  if (!own.agrees_with(merged.spacing) || (!own.unit.empty() && unit_ratio(own.unit, merged.unit) != 1))
    refuse("spacing", own.spacing_text(own.rank), grid.spacing_text(grid.rank));
  if (!merged.orientation && own.orientation)
    std::tie(merged.orientation, merged.origin) = std::tie(own.orientation, own.origin);
  grid = merged;
}

/// The parts of the formula that are names, from left to right.
std::vector<const Expression*> named_parts(const Syntax& syntax) {
  std::vector<const Expression*> named;
  for (const Expression& part : syntax.expressions) {
    if (part.kind == Expression::Kind::name) named.push_back(&part);
  }
  return named;
}

using Origins = std::vector<std::pair<std::string, const FieldInfo*>>;

/// Marks the value's origin on that axis as unknown if its fields differ, and then says how. A field that knows
/// nothing of its place takes that of a calibrated one.
std::string settle_origin(const Origins& origins, int axis, FieldInfo& value) {
  std::vector<std::string> claims;
  bool differ = false;
  for (const auto& [name, info] : origins) {
    const Basis basis = info->origin_basis[axis];
    if (basis == Basis::assumed && info->grid.is_blank() && value.grid.has_spacing()) continue;
    const double origin = info->grid.origin[axis];
    differ |= basis == Basis::unknown || std::abs(origin - value.grid.origin[axis]) > 1e-3 * value.grid.spacing[axis];
    value.origin_basis[axis] = std::max(value.origin_basis[axis], basis);
    claims.push_back(basis == Basis::unknown ? name + " was made from fields that differ"
                                             : text(name, " has ", origin));
  }
  if (differ) value.origin_basis[axis] = Basis::unknown;
  return differ ? joined(claims) : "";
}

void settle_origins(const State& state, const Origins& origins, FieldFormula& formula) {
  const std::set<std::string> names = names_in(formula.source->syntax);
  const bool has_delta = std::ranges::count(formula.source->syntax.expressions, "delta", &Expression::name) > 0 &&
                         !names.contains("delta");
  for (int axis = 3 - formula.info.grid.rank; axis < 3; ++axis) {
    const std::string claims = settle_origin(origins, axis, formula.info);
    const std::string name(1, "zyx"[axis]);
    if (claims.empty() || (!has_delta && (!names.contains(name) || state.find(name)))) continue;
    formula.source->fail("'", name, "' has two readings, as the origins on that axis differ (", claims,
                         "); give the fields one 'origin', or write the position as in '",
                         formula.info.grid.origin[axis], " + i", name, " * h", name, "'");
  }
}

}  // namespace

FieldFormula bind_formula(Planner& planner, const Formula& source, const std::optional<FieldInfo>& target,
                          const std::optional<Grid>& beside) {
  FieldFormula formula{
      &source, {}, target.value_or(FieldInfo{}), target && computed_type(target->type) == Type::float64};
  if (beside) formula.info.grid = *beside;
  std::string model = target ? "the field that it assigns" : "the field beside it";
  Origins origins;
  if (target) origins.emplace_back(model, &*target);
  for (const Expression* part : named_parts(source.syntax)) {
    const auto name = planner.state.find(part->name);
    if (!name || !name->is_field || std::ranges::count(formula.fields, name->number) > 0) continue;
    const Field& field = planner.state.fields[name->number];
    origins.emplace_back("'" + field.name + "'", &field.now());
    if (formula.info.grid.rank == 0) std::tie(model, formula.info) = std::pair(origins.back().first, field.now());
    source.with_caret([&] { reconcile(field, model, formula.info.grid, part->position); });
    formula.fields.push_back(name->number);
    formula.wide |= computed_type(field.now().type) == Type::float64;
  }
  if (formula.fields.size() > most_inputs)
    source.fail("a formula reads at most ", most_inputs, " fields, but this reads ", formula.fields.size());
  if (formula.info.grid.rank == 0) formula.info = on_default_grid(planner).value_or(FieldInfo{});
  formula.wide |= !target && formula.fields.empty();
  if (!target) formula.info.type = is_condition(source.syntax) ? Type::boolean : real_type(formula.wide);
  settle_origins(planner.state, origins, formula);
  return formula;
}

int lower_formula(Planner& planner, const FieldFormula& formula, std::vector<int>& fields, Graph& graph) {
  FieldNames names(planner, formula.info, fields);
  int root = 0;
  formula.source->with_caret(
      [&] { root = lower(formula.source->syntax, names, formula.info.grid, formula.wide, graph); });
  if (formula.info.grid.rank == 0)
    formula.source->fail("this formula names no field, and the problem has no 'grid' to take a shape from");
  return root;
}

std::vector<GraphInput> graph_inputs(const State& state, const std::vector<int>& fields) {
  std::vector<GraphInput> inputs;
  for (const int field : fields) {
    const FieldInfo& info = state.fields[field].now();
    GraphInput& input = inputs.emplace_back(GraphInput{static_cast<int>(inputs.size()), -1, info.type, info.rules});
    for (int face = 0; face < 6; ++face) {
      if (info.rule_basis[face / 2][face % 2] == Basis::unknown) input.rules[face / 2][face % 2] = {Rule::ignore};
    }
  }
  return inputs;
}

}  // namespace tessella::detail
