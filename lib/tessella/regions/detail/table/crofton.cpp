#include "tessella/regions/detail/table/crofton.hpp"

#include <algorithm>
#include <bit>
#include <numbers>

namespace tessella::detail {
namespace {

/// A direction is a set of axes, by its bits, and leads to the neighbour one cell away on each.
double length_of(unsigned direction, const std::vector<double>& sides) {
  double square = 0;
  for (std::size_t axis = 0; axis < sides.size(); ++axis) square += (direction >> axis & 1) * sides[axis] * sides[axis];
  return std::sqrt(square);
}

/// The part of an octant, or of a quadrant, that lies nearest to each direction; by the midpoint rule.
std::array<double, 8> nearest_parts(const std::vector<double>& sides) {
  if (sides.size() < 2) return {0, 1};
  const int heights = sides.size() == 3 ? 256 : 1;
  const int angles = sides.size() == 3 ? 256 : 4096;
  const unsigned directions = 1U << sides.size();
  std::array<double, 8> lengths{}, parts{};
  for (unsigned direction = 1; direction < directions; ++direction) lengths[direction] = length_of(direction, sides);
  for (int j = 0; j < angles; ++j) {
    const double angle = (j + 0.5) / angles * std::numbers::pi / 2;
    for (int i = 0; i < heights; ++i) {
      const double height = sides.size() == 3 ? (i + 0.5) / heights : 0;
      const double radius = std::sqrt(1 - height * height);
      const double along[3] = {radius * std::cos(angle) * sides[0], radius * std::sin(angle) * sides[1],
                               height * sides.back()};
      std::array<double, 8> cosines{};
      for (unsigned d = 1; d < directions; ++d)
        cosines[d] = ((d & 1) * along[0] + (d >> 1 & 1) * along[1] + (d >> 2) * along[2]) / lengths[d];
      parts[std::ranges::max_element(cosines) - cosines.begin()] += 1.0 / (heights * angles);
    }
  }
  return parts;
}

}  // namespace

std::array<double, 7> crossing_areas(const RegionGrid& grid, const Spacing& spacing) {
  // An axis of one cell has no directions, and only gives the shape a thickness.
  std::vector<double> sides;
  std::vector<int> memory_axes;
  for (int axis = 0; axis < 3; ++axis) {
    if (grid.distribution().shape()[axis] <= 1) continue;
    sides.push_back(spacing[axis]);
    memory_axes.push_back(grid.order().inverse().logical[axis]);
  }
  const std::array<double, 8> parts = nearest_parts(sides);
  const double factors[] = {0, 1, std::numbers::pi / 2, 2};
  std::array<double, 7> areas{};
  for (unsigned direction = 1; direction < 1U << sides.size(); ++direction) {
    unsigned in_memory = 0;
    for (std::size_t axis = 0; axis < sides.size(); ++axis) in_memory |= (direction >> axis & 1) << memory_axes[axis];
    const double area_of_a_line = spacing[0] * spacing[1] * spacing[2] / length_of(direction, sides);
    const int mirror_images = 1 << (std::popcount(direction) - 1);
    areas[in_memory - 1] = factors[sides.size()] * parts[direction] / mirror_images * area_of_a_line;
  }
  return areas;
}

}  // namespace tessella::detail
