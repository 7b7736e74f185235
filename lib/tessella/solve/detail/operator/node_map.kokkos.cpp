#include "tessella/solve/detail/operator/node_map.hpp"

#include "tessella/distributed/detail/halos.hpp"
#include "tessella/solve/detail/lists/kernels.hpp"
#include "tessella/solve/detail/lists/numbering.hpp"

namespace tessella::detail::solver {
namespace {

constexpr Node fixed_mark = -1, unknown_mark = -2;

struct MarkCells {
  Coefficients coefficients;
  Array cells;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const CellKind kind = coefficients.kind(cell);
    if (kind != CellKind::wall) *cells.at<Node>(cell) = kind == CellKind::fixed ? fixed_mark : unknown_mark;
  }
};

Box3 with_layers(const Box3& own, const Edges& edges) {
  Index3 width{};
  for (int axis = 0; axis < 3 && !own.empty(); ++axis) {
    const AxisEdges& edge = edges.axes[axis];
    width[axis] = edge.length > 1 || !edge.copies() ? 1 : 0;
  }
  return widened(own, width);
}

enum class Beyond { nothing, face, own_cells, other_ranks };

Beyond beyond(const NodeMap& map, const Box3& own, const Edges& edges, int face) {
  const int axis = face / 2;
  const AxisEdges& edge = edges.axes[axis];
  if (map.cells.box.extent(axis) == own.extent(axis) || edge.rule(face % 2 == 1) == Rule::ghosts)
    return Beyond::nothing;
  if (edge.low == Rule::periodic) return own.extent(axis) == edge.length ? Beyond::own_cells : Beyond::other_ranks;
  return layer_beyond(own, face).begin[axis] == (face % 2 == 0 ? -1 : edge.length) ? Beyond::face : Beyond::other_ranks;
}

/// A layer of other ranks' cells, on the host.
struct GhostLayer {
  Box3 box;
  std::vector<Node> nodes;  ///< as their owners number them
  std::vector<int> owners;
};

GhostLayer read_layer(const Resources& resources, const Distribution& grid, const NodeMap& map, const Box3& box) {
  const List<Node> nodes = resources.list<Node>(box.size());
  copy_cells(resources.space(), map.cells.piece(box), packed_array(nodes.data(), Type::int32, 3, box));
  GhostLayer layer{box, resources.downloaded(nodes), std::vector<int>(box.size())};
  Index3 wrapped = box.begin;
  const Index3 shape = grid.order()(grid.shape());
  for (int axis = 0; axis < 3; ++axis) wrapped[axis] = (wrapped[axis] + shape[axis]) % shape[axis];
  const Array owners = packed_array(layer.owners.data(), Type::int32, 3, box).moved_to(wrapped);
  for (int rank = 0; rank < grid.comm().size(); ++rank)
    each_cell(intersection(owners.box, grid.order()(grid.block(rank))),
              [&](const Index3& cell) { *owners.at<int>(cell) = rank; });
  return layer;
}

/// Gives each cell of another rank a ghost node.
void number_ghosts(const Resources& resources, const Distribution& grid, const Edges& edges, NodeMap& map) {
  const Order logical = grid.order().inverse();
  const Array cells = map.cells.in_order(logical);
  plan_ghost_exchange(grid, Type::int32, halo_of(no_reach.end, edges.in_order(logical), false)).run(cells, cells);
  const Box3 own = grid.order()(grid.own());
  std::vector<GhostLayer> layers;
  for (int face = 0; face < 6; ++face) {
    if (beyond(map, own, edges, face) == Beyond::other_ranks)
      layers.push_back(read_layer(resources, grid, map, layer_beyond(own, face)));
  }
  const std::vector<NodeRanges> ranges = grid.comm().all_gather(std::vector{map.ranges});
  std::vector<RemoteNode> ghosts[2];  // of unknowns, and of fixed cells
  const auto each_ghost = [&](const auto& visit) {
    for (GhostLayer& layer : layers) {
      for (std::size_t i = 0; i < layer.nodes.size(); ++i) {
        const RemoteNode remote{layer.owners[i], layer.nodes[i]};
        if (remote.node != NodeRanges::wall)
          visit(remote, remote.node < ranges[remote.rank].first_unknown, layer.nodes[i]);
      }
    }
  };
  each_ghost(
      [&](const RemoteNode& remote, bool is_fixed, Node /*own*/) { ghosts[is_fixed ? 1 : 0].push_back(remote); });
  map.ranges.first_fixed_ghost = countable(map.ranges.first_ghost + std::ssize(ghosts[0]));
  ghosts[0].insert(ghosts[0].end(), ghosts[1].begin(), ghosts[1].end());
  map.halo = {resources, map.ranges.first_ghost, std::move(ghosts[0])};
  map.ranges.end = map.halo.end();
  Node next[2] = {map.ranges.first_ghost, map.ranges.first_fixed_ghost};
  each_ghost([&](const RemoteNode& /*remote*/, bool is_fixed, Node& node) { node = next[is_fixed ? 1 : 0]++; });
  for (const GhostLayer& layer : layers) {
    const List<Node> nodes = resources.uploaded(layer.nodes);
    copy_cells(resources.space(), packed_array(nodes.data(), Type::int32, 3, layer.box), map.cells.piece(layer.box));
  }
}

}  // namespace

Box3 layer_at(Box3 box, int face) {
  const int axis = face / 2;
  box.begin[axis] = face % 2 == 0 ? box.begin[axis] : box.end[axis] - 1;
  box.end[axis] = box.begin[axis] + 1;
  return box;
}

Box3 layer_beyond(Box3 box, int face) {
  --box.begin[face / 2];
  ++box.end[face / 2];
  return layer_at(box, face);
}

std::vector<Box3> given_boxes(const Box3& own, const Edges& edges) {
  std::vector<Box3> boxes{own};
  for (int face = 0; face < 6; ++face) {
    if (edges.axes[face / 2].rule(face % 2 == 1) == Rule::ghosts) boxes.push_back(layer_beyond(own, face));
  }
  return boxes;
}

NodeMap number_nodes(const Resources& resources, const Distribution& grid, const Edges& edges,
                     const Coefficients& coefficients) {
  const Box3& own = coefficients.own;
  const Box3 box = with_layers(own, edges);
  NodeMap map{resources.filled(box.size(), NodeRanges::wall), {}, {}, {}};
  map.cells = packed_array(map.nodes.data(), Type::int32, 3, box);
  for (const Box3& given : given_boxes(own, edges))
    on_cells("tessella::solve::mark", resources, given, MarkCells{coefficients, map.cells});
  map.ranges.first_unknown = number_marked(resources, map.nodes, fixed_mark, NodeRanges::first_fixed);
  map.ranges.first_ghost = number_marked(resources, map.nodes, unknown_mark, map.ranges.first_unknown);
  for (int face = 0; face < 6; ++face) {
    const Beyond what = beyond(map, own, edges, face);
    if (what == Beyond::face)
      fill_cells(resources.space(), map.cells.piece(layer_beyond(own, face)), NodeRanges::first_face + face);
    if (what == Beyond::own_cells)
      copy_cells(resources.space(), map.cells.piece(layer_at(own, face ^ 1)), map.cells.piece(layer_beyond(own, face)));
  }
  number_ghosts(resources, grid, edges, map);
  return map;
}

}  // namespace tessella::detail::solver
