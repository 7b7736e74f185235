#include "tessella/distributed/detail/padding.hpp"

namespace tessella::detail {

Padding::Padding(const Distribution& grid, const Array& own, const Index3& width, const Edges& edges, Arena& arena)
    : width_(width),
      edges_(edges),
      padded_(arena.take(packed_array(nullptr, own.type, own.rank, own.box.empty() ? own.box : widened(own.box, width),
                                      grid.order()))),
      gather_(grid, own.rank, {{own.type, halo_of(width, edges)}}, grid.blocks(), arena) {}

Array Padding::run(const Space& space, const Array& own, std::byte* workspace) const {
  const Array made = padded_.in(workspace);
  gather_.run({&own, 1}, workspace, [&](std::size_t number, std::span<const Array> cells) {
    const Piece& piece = gather_.pieces()[number];
    Edges edges = edges_;
    for (int axis = 0; axis < 3; ++axis) edges.axes[axis].length = piece.shape[axis];
    copy_with_ghosts(space, cells[0], edges,
                     made.piece(widened(piece.out, width_)).moved_to(piece.box().begin - width_));
  });
  return made;
}

}  // namespace tessella::detail
