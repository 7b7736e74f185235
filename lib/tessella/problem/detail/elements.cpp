#include "tessella/problem/detail/elements.hpp"

#include <algorithm>

#include "tessella/problem/detail/values.hpp"

namespace tessella::detail {
namespace {

using Kind = ElementSpec::Kind;

const std::vector<std::string> kinds{"box", "ball", "diamond", "rolling_ball", "paraboloid", "footprint", "heights"};

template <class T>
PerAxis<T> trailing(const std::array<double, 3>& values, int rank) {
  return std::vector<T>(values.end() - rank, values.end());
}

void read_size(Setup& setup, const Node& element, const Node& given, const Grid& grid, ElementSpec& spec) {
  auto size = per_axis(given, grid.rank, 0, [&](const Node& node) {
    return static_cast<double>(spec.kind == Kind::paraboloid ? setup.number(node, 1) : setup.fixed_number(node));
  });
  const Node* units = element.find("units");
  if (units != nullptr && units->choice({"cells", "physical"}, "a unit") == 1) {
    if (spec.kind == Kind::rolling_ball && !spec.height) spec.height = *std::max_element(size.begin(), size.end());
    for (int axis = 0; axis < 3; ++axis) {
      if (size[axis] != 0 && grid.shape[axis] > 1)
        units->blame([&] { grid.require_spacing(axis, grid.rank, "a physical size"); });
      const double spacing = grid.spacing[axis];
      size[axis] = spec.kind == Kind::paraboloid ? size[axis] * spacing * spacing : size[axis] / spacing;
      if (spec.kind == Kind::box && size[axis] > 0) size[axis] = std::max(1.0, std::rint(size[axis]));
    }
  }
  spec.size = trailing<double>(size, grid.rank);
}

}  // namespace

ElementSpec element_from(Setup& setup, const Node& node, const Grid& grid) {
  std::vector<std::string> keys = kinds;
  keys.insert(keys.end(), {"origin", "units", "height"});
  node.map("an element, such as {ball: 3}").allow_keys(keys, "an element");
  ElementSpec spec;
  const Node* given = nullptr;
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    const Node* found = node.find(kinds[kind]);
    if (found == nullptr) continue;
    if (given != nullptr && spec.kind != Kind::cells)
      node.key(kinds[kind])
          .fail("an element has one kind, but this has '", kinds[static_cast<int>(spec.kind)], "' and '", kinds[kind],
                "'");
    given = found;
    spec.kind = std::min(static_cast<Kind>(kind), Kind::cells);
  }
  if (given == nullptr) node.fail("an element needs one of ", joined(kinds));
  if (const Node* height = node.find("height")) {
    if (spec.kind != Kind::rolling_ball)
      node.key("height").fail("only a rolling_ball has a 'height'; did you mean 'heights'?");
    spec.height = static_cast<double>(setup.number(*height, 1));
  }
  if (spec.kind != Kind::cells) {
    read_size(setup, node, *given, grid, spec);
  } else {
    if (node.find("units") != nullptr)
      node.key("units").fail("a footprint and heights are given cell by cell, so they have no 'units'");
    if (const Node* members = node.find("footprint"))
      spec.footprint = lists_or_field(setup, *members, [](Index) { return 1.0L; });
    if (const Node* heights = node.find("heights"))
      spec.heights = lists_or_field(setup, *heights, [](Index cell) { return -static_cast<long double>(cell % 7); });
  }
  if (const Node* origin = node.find("origin")) {
    spec.origin =
        trailing<Index>(per_axis(*origin, grid.rank, 0,
                                 [&](const Node& item) {
                                   return static_cast<double>(setup.fixed_whole(item, -longest_axis, longest_axis));
                                 }),
                        grid.rank);
  }
  return spec;
}

std::string element_text(const ElementSpec& spec, int rank) {
  if (spec.kind == Kind::cells)
    return (spec.heights ? "heights " : "footprint ") +
           shape_text((spec.heights ? spec.heights : spec.footprint)->shape, rank);
  return kinds[static_cast<int>(spec.kind)] + " " + numbers_text(spec.size.padded(rank, 0, "the element"), rank);
}

}  // namespace tessella::detail
