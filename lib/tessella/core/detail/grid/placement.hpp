#pragma once

#include "tessella/core/box.hpp"

namespace tessella::detail {

/// Where a small grid lies in the whole one. On a periodic axis it may hold both ends of the whole and lack the middle:
/// its cells from `seam` on then lie `jump` further.
struct Placement {
  Index3 whole{};  ///< the whole grid's shape
  Index3 origin{};
  Index3 seam{};
  Index3 jump{};

  TESSELLA_INLINE Index3 global(Index3 cell) const {
    for (int axis = 0; axis < 3; ++axis) cell[axis] += origin[axis] + (cell[axis] >= seam[axis] ? jump[axis] : 0);
    return cell;
  }
  /// For a box that lies on one side of each seam.
  Box3 local(const Box3& box) const {
    Index3 begin = box.begin - origin;
    for (int axis = 0; axis < 3; ++axis) begin[axis] -= begin[axis] >= seam[axis] ? jump[axis] : 0;
    return {begin, begin + box.extents()};
  }
};

}  // namespace tessella::detail
