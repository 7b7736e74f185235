#pragma once

#include "tessella/solve/detail/lists/node_halo.hpp"
#include "tessella/solve/detail/operator/coefficients.hpp"

namespace tessella::detail::solver {

/// The kinds of node, in the order of their numbers: the wall, which stands for each cell that takes no part; the
/// grid's six faces; this rank's fixed cells; its unknowns; and ghosts, those of unknowns first.
struct NodeRanges {
  static constexpr Node wall = 0, first_face = 1, first_fixed = 7;
  Node first_unknown = 0, first_ghost = 0, first_fixed_ghost = 0, end = 0;

  TESSELLA_INLINE bool is_own_unknown(Node node) const { return node >= first_unknown && node < first_ghost; }
  TESSELLA_INLINE bool is_unknown(Node node) const { return node >= first_unknown && node < first_fixed_ghost; }
};

/// Each cell's node, for this rank's block and a layer around it. Beyond a periodic face lie those of the other end.
struct NodeMap {
  List<Node> nodes;
  Array cells;  ///< `nodes`, in memory order; it has no layer on an axis along which nothing flows
  NodeRanges ranges;
  NodeHalo halo;
};

/// The layer of cells beside a face of the box, which is numbered 2 axis + side.
Box3 layer_beyond(Box3 box, int face);
/// The box's own last layer at that face.
Box3 layer_at(Box3 box, int face);

/// This rank's block, and the layers of a host program's ghosts.
std::vector<Box3> given_boxes(const Box3& own, const Edges& edges);

/// Collective. `edges` are in memory order.
NodeMap number_nodes(const Resources& resources, const Distribution& grid, const Edges& edges,
                     const Coefficients& coefficients);

}  // namespace tessella::detail::solver
