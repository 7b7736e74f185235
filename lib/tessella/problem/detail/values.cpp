#include "tessella/problem/detail/values.hpp"

#include <algorithm>

namespace tessella::detail {
namespace {

const std::vector<std::string> axis_names{"z", "y", "x"};

FaceRule face_from(Setup& setup, const Node& node) {
  if (!node.is_map()) {
    if (node.word == "constant" || node.word == "dirichlet" || node.word == "neumann")
      node.fail("'", node.word, "' needs a value, as in {", node.word, ": 0}");
    constexpr Rule rules[] = {Rule::reflect, Rule::mirror, Rule::nearest, Rule::periodic, Rule::periodic, Rule::ignore};
    return {rules[node.choice({"reflect", "mirror", "nearest", "periodic", "wrap", "ignore"}, "a boundary")]};
  }
  if (node.keys.size() != 1) node.fail("a face has one rule, but this has ", node.keys.size());
  constexpr Rule rules[] = {Rule::constant, Rule::dirichlet, Rule::neumann};
  return {rules[node.keys[0].choice({"constant", "dirichlet", "neumann"}, "a boundary with a value")],
          setup.number(node.items[0], 0)};
}

std::array<FaceRule, 2> faces_from(Setup& setup, const Node& node) {
  if (!node.is_list()) {
    const FaceRule both = face_from(setup, node);
    return {both, both};
  }
  if (node.items.size() != 2) node.fail("an axis has two faces, low and high, but this lists ", node.items.size());
  const std::array faces{face_from(setup, node.items[0]), face_from(setup, node.items[1])};
  if ((faces[0].rule == Rule::periodic) != (faces[1].rule == Rule::periodic))
    node.fail("periodic must stand on both faces of an axis");
  return faces;
}

void gather(Setup& setup, const Node& node, int axis, SmallArray& into,
            const std::function<void(const Node&, long double)>& check) {
  if (axis == 3) {
    into.values.push_back(setup.number(node, 1));
    if (check) check(node, into.values.back());
    return;
  }
  if (static_cast<Index>(node.list("a list, like the ones before it").size()) != into.shape[axis]) {
    node.fail("this list has ", node.items.size(), " values, but the first has ", into.shape[axis]);
  }
  for (const Node& item : node.items) gather(setup, item, axis + 1, into, check);
}

}  // namespace

std::array<double, 3> per_axis(const Node& node, int rank, double fill,
                               const std::function<double(const Node&)>& number) {
  if (node.is_list() && static_cast<int>(node.items.size()) != rank) {
    node.fail("this lists ", node.items.size(), node.items.size() == 1 ? " axis" : " axes", ", but the field has rank ",
              rank);
  }
  std::array<double, 3> values{fill, fill, fill};
  for (int axis = 0; axis < rank; ++axis) values[3 - rank + axis] = number(node.is_list() ? node.items[axis] : node);
  return values;
}

int axis_named(const Node& node, int rank) {
  return 3 - rank + node.choice({axis_names.end() - rank, axis_names.end()}, text("an axis of a field of rank ", rank));
}

Type type_from(const Node& node) {
  std::vector<std::string> names;
  for (int type = 0; type <= static_cast<int>(Type::float64); ++type)
    names.push_back(type_name(static_cast<Type>(type)));
  return static_cast<Type>(node.choice(names, "a type"));
}

FaceRules boundary_from(Setup& setup, const Node& node, int rank, FaceRules rules) {
  const auto is_axis = [](const Node& key) { return std::count(axis_names.begin(), axis_names.end(), key.word) > 0; };
  if (std::any_of(node.keys.begin(), node.keys.end(), is_axis)) {
    for (std::size_t i = 0; i < node.keys.size(); ++i)
      rules[axis_named(node.keys[i], rank)] = faces_from(setup, node.items[i]);
  } else if (node.is_list()) {
    if (static_cast<int>(node.items.size()) != rank)
      node.fail("this lists ", node.items.size(), " axes, but the field has rank ", rank,
                "; write {x: [low, high]} for the faces of one axis");
    for (int axis = 0; axis < rank; ++axis) rules[3 - rank + axis] = faces_from(setup, node.items[axis]);
  } else {
    std::fill(rules.end() - rank, rules.end(), faces_from(setup, node));
  }
  return rules;
}

FaceRules step_boundary(Setup& setup, const FieldInfo& info) {
  const Node* own = setup.keys.find("boundary");
  const FaceRules rules = own == nullptr ? info.rules : boundary_from(setup, *own, info.grid.rank, info.rules);
  setup.gaps = std::max(setup.gaps, gaps_of(rules));
  return rules;
}

Gaps gaps_of(const FaceRules& rules) {
  for (const auto& axis : rules) {
    if (!std::isfinite(axis[0].value) || !std::isfinite(axis[1].value)) return Gaps::some;
  }
  return Gaps::none;
}

void require_slope_spacing(const FaceRules& rules, const Grid& grid, int axis) {
  for (const FaceRule& face : rules[axis]) {
    if (face.rule == Rule::neumann && face.value != 0) grid.require_spacing(axis, grid.rank, "a neumann face");
  }
}

SmallArray nested_lists(Setup& setup, const Node& node, const std::function<void(const Node&, long double)>& check) {
  node.list("nested lists of numbers");
  SmallArray array{0, {1, 1, 1}, {}};
  for (const Node* level = &node; level->is_list(); level = level->items.data()) {
    if (level->items.empty()) level->fail("this list is empty");
    if (++array.rank > 3) level->fail("lists nest at most three deep, because an array has 1 to 3 axes");
    array.shape = {array.shape[1], array.shape[2], static_cast<Index>(level->items.size())};
  }
  gather(setup, node, 3 - array.rank, array, check);
  return array;
}

std::shared_ptr<const SmallArray> lists_or_field(Setup& setup, const Node& node, long double (*stand_in)(Index)) {
  if (node.is_scalar() && is_name(node.word))
    return node.blame([&] { return setup.cells_of(setup.field(node), stand_in); });
  node.list("nested lists or a field's name");
  return std::make_shared<const SmallArray>(nested_lists(setup, node));
}

void set_shape_from(Setup& setup, const Node& shape, Grid& grid) {
  const std::vector<Node> lengths = shape.is_list() ? shape.items : std::vector{shape};
  if (lengths.empty() || lengths.size() > 3) shape.fail("a shape has 1 to 3 axes, but this has ", lengths.size());
  grid.rank = static_cast<int>(lengths.size());
  grid.shape = {1, 1, 1};
  double cells = 1;
  for (int axis = 0; axis < grid.rank; ++axis)
    cells *= static_cast<double>(grid.shape[3 - grid.rank + axis] = setup.fixed_whole(lengths[axis], 1, longest_axis));
  if (cells > longest_axis)
    shape.fail("this shape needs at least ", bytes_text(cells), " of memory: more than is available on any machine");
}

void set_positions_from(Setup& setup, const Node& map, Grid& grid) {
  if (const Node* spacing = map.find("spacing")) {
    const Spacing lengths = per_axis(*spacing, grid.rank, 1, [&](const Node& node) {
      const auto value = static_cast<double>(setup.fixed_number(node));
      if (!(value > 0) || std::isinf(value)) node.fail("a spacing is positive and finite, not ", value);
      return value;
    });
    grid.respace(lengths, grid.rank);
  }
  if (const Node* origin = map.find("origin")) {
    const Spacing place = per_axis(*origin, grid.rank, 0, [&](const Node& node) {
      const auto value = static_cast<double>(setup.fixed_number(node));
      if (!std::isfinite(value)) node.fail("an origin is finite, not ", value);
      return value;
    });
    grid.move_to(place, grid.rank);
  }
}

std::optional<Grid> default_grid(Setup& setup) {
  const Node* given = setup.context.grid;
  if (given == nullptr || given->find("shape") == nullptr) return std::nullopt;
  Grid grid;
  set_shape_from(setup, given->at("shape"), grid);
  set_positions_from(setup, *given, grid);
  return grid;
}

std::pair<double, double> range_from(Setup& setup, const Node& range) {
  if (range.list("[low, high]").size() != 2)
    range.fail("a range is [low, high], but this has ", range.items.size(), " values");
  const auto low = static_cast<double>(setup.number(range.items[0], -1e30));
  const auto high = static_cast<double>(setup.number(range.items[1], std::max(low, 1e30)));
  if (!(low <= high) || std::isinf(low) || std::isinf(high))
    range.fail("a range is finite and rises, but this runs from ", low, " to ", high);
  return {low, high};
}

}  // namespace tessella::detail
