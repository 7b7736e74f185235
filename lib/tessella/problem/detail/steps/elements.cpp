#include "tessella/problem/detail/steps/elements.hpp"

#include <algorithm>

#include "tessella/problem/detail/planning/grids.hpp"

namespace tessella::detail {
namespace {

using Kind = ElementSpec::Kind;

template <class T>
PerAxis<T> trailing(const std::array<double, 3>& values, int rank) {
  return std::vector<T>(values.end() - rank, values.end());
}

void set_size(Planner& planner, const ElementValue& element, const Grid& grid, ElementSpec& spec) {
  auto size = per_axis(element.size, grid.rank, 0, [&](const Formula& number) {
    return spec.kind == Kind::paraboloid ? planner.number(number).value_or(1) : planner.fixed_number(number);
  });
  if (const auto& physical = element.physical) {
    if (spec.kind == Kind::rolling_ball && !spec.height) spec.height = std::ranges::max(size);
    for (int axis = 0; axis < 3; ++axis) {
      if (size[axis] != 0 && grid.shape[axis] > 1)
        physical->blame([&] { grid.require_spacing(axis, grid.rank, "a physical size"); });
      const double spacing = grid.spacing[axis];
      size[axis] = spec.kind == Kind::paraboloid ? size[axis] * spacing * spacing : size[axis] / spacing;
      if (spec.kind == Kind::box && size[axis] > 0) size[axis] = std::max(1.0, std::rint(size[axis]));
    }
  }
  spec.size = trailing<double>(size, grid.rank);
}

}  // namespace

ElementSpec element_on(Planner& planner, const Grid& grid) {
  const auto& element = planner.keys.at<ElementValue>("element");
  ElementSpec spec{element.kind};
  if (element.height) spec.height = static_cast<double>(planner.number(*element.height).value_or(1));
  if (element.kind != Kind::cells) set_size(planner, element, grid, spec);
  if (element.footprint) spec.footprint = planner.cells(*element.footprint, [](Index) { return 1.0L; });
  if (element.heights)
    spec.heights = planner.cells(*element.heights, [](Index cell) { return -static_cast<long double>(cell % 7); });
  const auto shift = [&](const Formula& number) { return planner.fixed_whole(number, -longest_axis, longest_axis); };
  if (element.origin) spec.origin = trailing<Index>(per_axis(*element.origin, grid.rank, 0, shift), grid.rank);
  return spec;
}

}  // namespace tessella::detail
