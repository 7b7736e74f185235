#include "tessella/distributed/detail/halos.hpp"

#include "tessella/core/tiles.hpp"

namespace tessella::detail {
namespace {

/// The cells beside the faces of `box` that lie in `outer`.
void request_faces(const Box3& box, const Box3& outer, const Halo& halo, const Index3& shape, BoxRequests& requests) {
  for (int axis = 0; axis < 3; ++axis) {
    Box3 longer = box;
    longer.begin[axis] = outer.begin[axis];
    longer.end[axis] = outer.end[axis];
    for (const Box3& face : outside_of(longer, box)) request_images(face, halo, shape, requests);
  }
}

}  // namespace

Halo halo_of(const Index3& width, const Edges& edges, bool corners) {
  Halo halo{width, {}, corners};
  for (int axis = 0; axis < 3; ++axis) halo.periodic[axis] = width[axis] > 0 && edges.axes[axis].low == Rule::periodic;
  return halo;
}

void request_images(const Box3& box, const Halo& halo, const Index3& shape, BoxRequests& requests) {
  each_image(halo.periodic, shape, [&](const Index3& shift) {
    const Box3 part = intersection(box, shifted({{}, shape}, Index3{} - shift));
    if (!part.empty()) requests.push_back({part, shift});
  });
}

void request_with_halo(const Box3& box, const Halo& halo, const Index3& shape, BoxRequests& requests) {
  Box3 outer = widened(box, halo.width);
  for (int axis = 0; axis < 3; ++axis) {
    if (!halo.periodic[axis] || outer.extent(axis) < shape[axis]) continue;
    outer.begin[axis] = 0;
    outer.end[axis] = shape[axis];
  }
  request_images(halo.corners ? outer : box, halo, shape, requests);
  if (!halo.corners) request_faces(box, outer, halo, shape, requests);
}

bool may_reach(const Box3& box, const Index3& width, const Index3& shape, const Box3& other) {
  for (int axis = 0; axis < 3; ++axis) {
    const Index gap = greater(other.begin[axis] - box.end[axis], box.begin[axis] - other.end[axis]);
    const Index gap_round = shape[axis] - box.extent(axis) - other.extent(axis) - gap;
    if (lesser(gap, gap_round) >= width[axis]) return false;
  }
  return true;
}

Index3 ghost_width(const Box3& block, const Index3& width, const Index3& shape) {
  Index3 ghosts{};
  for (int axis = 0; axis < 3; ++axis)
    ghosts[axis] = block.empty() || block.extent(axis) == shape[axis] ? 0 : width[axis];
  return ghosts;
}

Exchange plan_ghost_exchange(const Distribution& grid, Type type, const Halo& halo) {
  const auto wanted = [&, own = grid.own()](int rank) {
    BoxRequests requests;
    const Box3 block = grid.block(rank);
    if (block.empty() || !may_reach(block, halo.width, grid.shape(), own)) return requests;
    const Box3 outer = widened(block, ghost_width(block, halo.width, grid.shape()));
    request_faces(block, outer, halo, grid.shape(), requests);
    return requests;
  };
  return {grid.channel(), grid.order(), std::vector{type}, grid.blocks(), wanted};
}

}  // namespace tessella::detail
