#pragma once

#include <array>

#include "tessella/regions/detail/block.hpp"

namespace tessella::detail {

/// The area for which each of `Sum::crossings` stands. Crofton's formula finds an area from how often lines cross it,
/// here in 13 directions, each weighted by the part of the sphere that is nearest to it (Legland, Kiêu and Devaux,
/// "Computation of Minkowski measures on 2D and 3D binary images", 2007).
std::array<double, 7> crossing_areas(const RegionGrid& grid, const Spacing& spacing);

}  // namespace tessella::detail
