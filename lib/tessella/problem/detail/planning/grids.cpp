#include "tessella/problem/detail/planning/grids.hpp"

#include <algorithm>

#include "tessella/problem/detail/formulas/varying_faces.hpp"

namespace tessella::detail {
namespace {

const std::vector<std::string> axis_names{"z", "y", "x"};

FaceRule rule_with_value(Planner& planner, const FaceValue& face, long double value) {
  if (face.rule != Rule::robin) return {face.rule, value};
  // A step is planned again when its numbers change, but neither a field nor a stage of a time step is.
  const bool is_the_steps_own = planner.step != nullptr && planner.keys.has("boundary");
  for (const Formula& factor : std::span(face.numbers).subspan(1)) {
    if (!is_the_steps_own && !is_fixed(planner.state, factor))
      factor.fail("a robin face's a and b may use only numbers and parameters here, while its value may vary");
  }
  const auto a = planner.number(face.numbers[1]);
  const auto b = planner.number(face.numbers[2]);
  if (!a || !b) return robin_rule(1, 1, static_cast<double>(value));  // until the run knows them
  return face.numbers[1].blame(
      [&] { return robin_rule(static_cast<double>(*a), static_cast<double>(*b), static_cast<double>(value)); });
}

void set_faces(Planner& planner, const AxisFaces& given, int axis, FieldInfo& info) {
  const auto rule_of = [&](const FaceValue& face) {
    const bool varies = face.formula != nullptr && !is_fixed(planner.state, *face.formula);
    FaceRule rule =
        rule_with_value(planner, face, face.numbers.empty() || varies ? 0 : planner.fixed_number(face.numbers[0]));
    if (varies) rule.formula = face.formula;
    return rule;
  };
  info.state_rules(axis, {rule_of(given.faces[0]), rule_of(given.faces[1])});
}

}  // namespace

std::array<double, 3> per_axis(const NumberList& given, int rank, double fill,
                               const std::function<long double(const Formula&)>& number) {
  if (const Index count = std::ssize(given.items); given.is_list && count != rank)
    given.fail("this lists ", count, count == 1 ? " axis" : " axes", ", but the field has rank ", rank);
  std::array<double, 3> values{fill, fill, fill};
  for (int axis = 0; axis < rank; ++axis)
    values[3 - rank + axis] = static_cast<double>(number(given.items[given.is_list ? axis : 0]));
  return values;
}

int axis_named(const Word& name, int rank) {
  return 3 - rank + name.choice({axis_names.end() - rank, axis_names.end()}, text("an axis of a field of rank ", rank));
}

int axis_of(Planner& planner, const Formula& given, int rank) {
  const bool is_named = std::ranges::count(axis_names, given.word) > 0 && !planner.state.find(given.word);
  return is_named ? axis_named(given, rank)
                  : 3 - rank + static_cast<int>(planner.fixed_whole(given, -rank, rank - 1) + rank) % rank;
}

Type type_from(const Word& name) {
  std::vector<std::string> names;
  for (int type = 0; type <= static_cast<int>(Type::float64); ++type)
    names.push_back(type_name(static_cast<Type>(type)));
  return static_cast<Type>(name.choice(names, "a type"));
}

void set_shape(Planner& planner, const NumberList& shape, Grid& grid) {
  const std::vector<Formula>& lengths = shape.items;
  if (lengths.empty() || lengths.size() > 3) shape.fail("a shape has 1 to 3 axes, but this has ", lengths.size());
  grid.rank = static_cast<int>(lengths.size());
  grid.shape = {1, 1, 1};
  double cells = 1;
  for (int axis = 0; axis < grid.rank; ++axis) {
    const Index length = grid.shape[3 - grid.rank + axis] = planner.fixed_whole(lengths[axis], 1, longest_axis);
    cells *= static_cast<double>(length);
  }
  if (cells > longest_axis)
    shape.fail("this shape needs at least ", bytes_text(cells), " of memory: more than is available on any machine");
}

void set_spacing(Planner& planner, const NumberList& spacing, Grid& grid) {
  const auto length = [&](const Formula& number) {
    const auto value = static_cast<double>(planner.fixed_number(number));
    if (!(value > 0) || std::isinf(value)) number.fail("a spacing is positive and finite, not ", value);
    return value;
  };
  grid.respace(per_axis(spacing, grid.rank, 1, length), grid.rank);
}

void set_origin(Planner& planner, const NumberList& origin, FieldInfo& info) {
  const auto position = [&](const Formula& number) {
    const auto value = static_cast<double>(planner.fixed_number(number));
    if (!std::isfinite(value)) number.fail("an origin is finite, not ", value);
    return value;
  };
  info.grid.move_to(per_axis(origin, info.grid.rank, 0, position), info.grid.rank);
  info.origin_basis.fill(Basis::stated);
}

void set_boundary(Planner& planner, const BoundaryValue& boundary, FieldInfo& info) {
  const int rank = info.grid.rank;
  if (boundary.is_list && std::ssize(boundary.items) != rank)
    boundary.fail("this lists ", boundary.items.size(), " axes, but the field has rank ", rank,
                  "; write {x: [low, high]} for the faces of one axis");
  for (int axis = 0; axis < rank && !boundary.items[0].axis; ++axis)
    set_faces(planner, boundary.items[boundary.is_list ? axis : 0], 3 - rank + axis, info);
  for (const AxisFaces& given : boundary.items) {
    if (given.axis) set_faces(planner, given, axis_named(*given.axis, rank), info);
  }
}

void set_grid_boundary(Planner& planner, FieldInfo& info) {
  const auto* given = planner.context.model.grid.find<BoundaryValue>("boundary");
  if (given == nullptr || (given->is_list && std::ssize(given->items) != info.grid.rank)) return;
  BoundaryValue own = *given;
  std::erase_if(own.items,
                [&](const AxisFaces& item) { return item.axis && axis_named(*item.axis, 3) < 3 - info.grid.rank; });
  if (!own.items.empty()) set_boundary(planner, own, info);
}

std::optional<FieldInfo> on_default_grid(Planner& planner) {
  const Keys& keys = planner.context.model.grid;
  if (!keys.has("shape")) return std::nullopt;
  FieldInfo info;
  set_shape(planner, keys.at<NumberList>("shape"), info.grid);
  if (const auto* spacing = keys.find<NumberList>("spacing")) set_spacing(planner, *spacing, info.grid);
  if (const auto* origin = keys.find<NumberList>("origin")) set_origin(planner, *origin, info);
  if (const auto* boundary = keys.find<BoundaryValue>("boundary")) set_boundary(planner, *boundary, info);
  return info;
}

void check_grid(Planner& planner) {
  if (on_default_grid(planner)) return;
  const Keys& keys = planner.context.model.grid;
  FieldInfo info;
  const auto fit_to = [&](const auto& list) {
    info.grid = {list.is_list ? std::clamp(static_cast<int>(list.items.size()), 1, 3) : 3, {1, 1, 1}};
    return list;
  };
  if (const auto* spacing = keys.find<NumberList>("spacing")) set_spacing(planner, fit_to(*spacing), info.grid);
  if (const auto* origin = keys.find<NumberList>("origin")) set_origin(planner, fit_to(*origin), info);
  if (const auto* boundary = keys.find<BoundaryValue>("boundary")) set_boundary(planner, fit_to(*boundary), info);
}

FaceRules step_rules(Planner& planner, FieldInfo info) {
  if (const auto* own = planner.keys.find<BoundaryValue>("boundary")) set_boundary(planner, *own, info);
  planner.gaps = std::max(planner.gaps, gaps_of(info.rules));
  return info.rules;
}

FaceRules step_boundary(Planner& planner, const FieldInfo& info) {
  const FaceRules rules = even_faces(planner, step_rules(planner, info), info.grid);
  planner.gaps = std::max(planner.gaps, gaps_of(rules));
  return rules;
}

FilterEdges filter_edges(Planner& planner, const FieldInfo& in, const Index3& width) {
  const FilterEdges edges{step_boundary(planner, in), in.grid.spacing};
  planner.keys.place(planner.keys.has("boundary") ? "boundary" : "input").blame([&] {
    check_filter_boundary(edges.rules);
  });
  for (int axis = 0; axis < 3; ++axis) {
    if (width[axis] > 0) require_slope_spacing(edges.rules, in.grid, axis);
  }
  return edges;
}

Type filtered_type(const Planner& planner, Type in) {
  const bool is_wide = computed_type(planner.declared_type("output").value_or(in)) == Type::float64;
  return is_wide ? Type::float64 : computed_type(in);
}

void require_slope_spacing(const FaceRules& rules, const Grid& grid, int axis) {
  for (const FaceRule& face : rules[axis]) {
    if (face.rule == Rule::neumann && face != FaceRule{Rule::neumann})
      grid.require_spacing(axis, grid.rank, "a neumann face");
    if (face.b != 0) grid.require_spacing(axis, grid.rank, "a robin face");
  }
}

void require_neighbours(const Field& field, int axis) {
  const FieldInfo& info = field.now();
  require_slope_spacing(info.rules, info.grid, axis);
  if (std::ranges::count(info.rules[axis], Rule::ignore, &FaceRule::rule) > 0)
    fail("'", field.name, "' has the boundary 'ignore', which only morphology takes, so its neighbours have no value");
}

std::pair<double, double> range_from(Planner& planner, const NumberList& range) {
  if (!range.is_list) range.fail("expected [low, high], but found '", range.items[0].word, "'");
  if (range.items.size() != 2) range.fail("a range is [low, high], but this has ", range.items.size(), " values");
  const auto low = static_cast<double>(planner.number(range.items[0]).value_or(-1e30));
  const auto high = static_cast<double>(planner.number(range.items[1]).value_or(std::max(low, 1e30)));
  if (!(low <= high) || std::isinf(low) || std::isinf(high))
    range.fail("a range is finite and rises, but this runs from ", low, " to ", high);
  return {low, high};
}

}  // namespace tessella::detail
