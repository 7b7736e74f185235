#include <algorithm>

#include "tessella/problem/detail/formulas/field_formulas.hpp"

namespace tessella::detail {
namespace {

/// Of a read, which may fall beyond a face.
Range range_read(const FieldInfo& info, const Index3& offset) {
  const double most = std::ldexp(1.0, info.whole_bits);
  Range range = info.whole_bits < 0 ? Range::of_type(info.type) : Range{-most, most, true};
  for (int axis = 0; axis < 3; ++axis) {
    const FaceRule& face = info.rules[axis][offset[axis] > 0 ? 1 : 0];
    if (offset[axis] == 0 || face == FaceRule{Rule::neumann}) continue;
    if (face.rule == Rule::constant) range = range.with(Range::of(static_cast<double>(face.value)));
    if (face.rule >= Rule::dirichlet || face.formula != nullptr) return {};
  }
  return range;
}

/// A result may be anything. The value of a `for` matters only if it can keep whole numbers whole.
Range range_of_scalar(Planner& planner, int scalar, bool matters) {
  const auto loop = std::ranges::find(planner.state.loops, scalar, &Loop::variable);
  if (loop == planner.state.loops.end()) return {};
  if (loop->repeats()) return {0, highest<std::int32_t>, true, false};
  if (!matters) return {};
  planner.depend_on(scalar);
  return Range::of(planner.state.scalar_value(scalar));
}

/// A field that is only overwritten has no say in where the new cells lie, unless it states that.
std::optional<FieldInfo> target_of(const Planner& planner, const Field& field, const Formula& source) {
  std::optional<FieldInfo> target = field.info;
  const std::set<std::string> names = names_in(source.syntax);
  if (!target || names.contains(field.name) || field.declares("origin") || target->grid.orientation) return target;
  const auto first = std::ranges::find_if(planner.state.fields, [&](const Field& other) {
    return other.info && names.contains(other.name) && other.info->grid.rank == target->grid.rank;
  });
  if (first == planner.state.fields.end() || (field.declaration != nullptr && target->origin_basis[2] == Basis::stated))
    return target;
  target->grid.origin = first->now().grid.origin;
  target->origin_basis = first->now().origin_basis;
  return target;
}

/// For a field that declares none.
void settle_type(const Planner& planner, const Field& field, const Range& range, FieldFormula& formula) {
  FieldInfo& info = formula.info;
  const Type before = field.info ? field.info->type : info.type;
  const int bits =
      range.whole ? static_cast<int>(std::ceil(std::log2(std::clamp(range.magnitude(), 1.0, 0x1p64)))) : -1;
  // Whole numbers that grow in a loop would outgrow float32 in some later pass.
  const bool grows = field.info && field.info->whole_bits >= 0 && bits > field.info->whole_bits &&
                     !planner.state.loops.empty() && names_in(formula.source->syntax).contains(field.name);
  formula.wide |= grows;
  if (grows || !range.fits(before)) {
    info.type = real_type(formula.wide);
  } else if (before == Type::float32 && bits <= 24) {
    info.type = before;
  }
  info.whole_bits = info.type == Type::float32 && !formula.fields.empty() ? bits : -1;
}

}  // namespace

Range settle_precision(Planner& planner, FieldFormula& formula) {
  Graph graph;
  std::vector<int> fields;
  const int root = lower_formula(planner, formula, fields, graph);
  const auto info = [&](int field) -> const FieldInfo& { return planner.state.fields[field].now(); };
  const bool has_reals = std::ranges::any_of(fields, [&](int field) { return is_float(info(field).type); });
  const bool matters = !has_reals && (!fields.empty() || !is_float(formula.info.type));
  const std::vector<Range> ranges = ranges_of(
      graph, {[&](const Read& read) { return range_read(info(fields[read.field]), read.offset); },
              [&](int scalar) { return range_of_scalar(planner, scalar, matters); }, formula.info.grid.shape});
  if (!formula.wide && (!has_reals || ranges[root].whole) && outgrows_float32(graph, ranges)) {
    formula.wide = true;
    if (formula.info.type == Type::float32) formula.info.type = Type::float64;
  }
  return ranges[root];
}

FieldFormula bind_assignment(Planner& planner, const Word& name, const Formula& source) {
  Field& field = planner.target(name);
  FieldFormula formula = bind_formula(planner, source, target_of(planner, field, source));
  const Range range = settle_precision(planner, formula);
  if (field.declared) {
    formula.info = formula.info.as(*field.declared);
  } else {
    settle_type(planner, field, range, formula);
  }
  const Type type = formula.info.type;
  const bool holds_large_wholes = is_float(type) ? !field.declared : size_of(type) == 8;
  if (holds_large_wholes) formula.exactness = Exactness::value;
  settle_boundary(planner, formula, field);
  return formula;
}

FieldFormula bind_rate(Planner& planner, const Word& name, const Formula& source) {
  const Field& field = planner.state.fields[planner.field(name)];
  if (field.declared && !is_float(*field.declared))
    name.fail("a field that evolves is float32 or float64, but '", name.word, "' is declared ",
              type_name(*field.declared));
  planner.target(name);
  FieldFormula formula = bind_formula(planner, source, field.now());
  formula.info = formula.info.as(is_float(formula.info.type) ? formula.info.type : real_type(formula.wide));
  return formula;
}

}  // namespace tessella::detail
