#pragma once

#include <array>

#include "tessella/core/detail/grid/edges.hpp"
#include "tessella/distributed/detail/distribution.hpp"

// Which cells around a box are read, and who holds them. Every halo that travels is requested here.
namespace tessella::detail {

struct Halo {
  Index3 width{};  ///< how far a cell reads on each axis, either way
  std::array<bool, 3> periodic{};
  bool corners = true;  ///< whether an offset lies on several axes at once
};

Halo halo_of(const Index3& width, const Edges& edges, bool corners = true);

/// Calls `visit(shift)` for the grid itself, and for each of its periodic images that touches it.
template <class Flags, class Visit>
void each_image(const Flags& periodic, const Index3& shape, const Visit& visit) {
  const Index3 turns{periodic[0] ? 1 : 0, periodic[1] ? 1 : 0, periodic[2] ? 1 : 0};
  each_cell(widened(no_reach, turns), [&](const Index3& turn) {
    visit(Index3{turn[0] * shape[0], turn[1] * shape[1], turn[2] * shape[2]});
  });
}

/// Requests a box, which reaches less than a period beyond the grid. Its parts beyond other faces are left out.
void request_images(const Box3& box, const Halo& halo, const Index3& shape, BoxRequests& requests);

/// Requests the cells of a grid that `box` reads, its own among them. Those beyond a periodic face keep their indices,
/// and come from the other end.
void request_with_halo(const Box3& box, const Halo& halo, const Index3& shape, BoxRequests& requests);

/// Whether some cell that `box` reads may lie in `other`. It is quick, and says no for most ranks.
bool may_reach(const Box3& box, const Index3& width, const Index3& shape, const Box3& other);

/// The ghost cells that a block needs for a halo of this width: none on an axis that it spans.
Index3 ghost_width(const Box3& block, const Index3& width, const Index3& shape);

/// Fills, in place, the ghost cells of arrays that hold a block and its `ghost_width`. Corners, and those beyond a face
/// that is not periodic, stay as they are. The halo is shorter than each axis that is cut.
Exchange plan_ghost_exchange(const Distribution& grid, Type type, const Halo& halo);

}  // namespace tessella::detail
