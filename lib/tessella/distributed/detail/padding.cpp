#include "tessella/distributed/detail/padding.hpp"

#include "tessella/stencil/detail/apply/stencil_input.hpp"

namespace tessella::detail {

Padding::Padding(const Distribution& grid, const Array& own, const Index3& width, const Edges& edges)
    : width_(width),
      edges_(edges),
      halos_(grid, {{own.type, width, edges.axes[grid.split.axis].low == Rule::periodic}}),
      padded_(packed_array(nullptr, own.type, own.rank, grown(own.box), grid.split.order)) {
  AxisEdges& cut = edges_.axes[grid.split.axis];
  if (halos_.wraps()) cut.low = cut.high = Rule::exists;
}

Array Padding::run(const Space& space, const Array& own, std::byte* workspace) const {
  const Array made = padded_.with_data(workspace);
  halos_.run({&own, 1}, workspace + aligned(made.bytes()), [&](std::size_t piece, std::span<const Array> cells) {
    copy_with_ghosts(space, cells[0], edges_, made.piece(grown(halos_.pieces()[piece].out)));
  });
  return made;
}

}  // namespace tessella::detail
