#include "tessella/distributed/detail/host_blocks.hpp"

#include <algorithm>

namespace tessella::detail {
namespace {

/// What one rank says.
struct Claim {
  Box3 box;
  Index3 shape;  ///< all 0 if the blocks are stacked
  Index layout;  ///< -1 if both suit
};

std::string box_text(const Box3& box, int rank) {
  return text("from ", shape_text(box.begin, rank), " to ", shape_text(box.end, rank));
}

Array interior_of(const Array& view, const Block& block) {
  const Index3 ghosts = to_index3(block.ghosts.padded(view.rank, 0, "'ghosts'"));
  for (int axis = 0; axis < 3; ++axis) {
    if (ghosts[axis] < 0 || ghosts[axis] > view.box.extent(axis) / 2) {
      fail("a View of shape ", shape_text(view.box.extents(), view.rank), " cannot have ",
           shape_text(ghosts, view.rank), " ghost cells at each end");
    }
  }
  if (block.shape.empty() && !block.offset.empty()) fail("a block with an 'offset' needs the whole field's 'shape'");
  const Index3 offset = to_index3(block.offset.padded(view.rank, 0, "'offset'"));
  return view.piece(widened(view.box, Index3{} - ghosts)).moved_to(offset);
}

Claim claim_of(const Array& cells, const Block& block) {
  const Index3 shape = block.shape.empty() ? Index3{} : to_index3(block.shape.padded(cells.rank, 1, "'shape'"));
  if (!block.shape.empty() && std::ranges::min(shape.values) < 1)
    fail("the shape ", shape_text(shape, cells.rank), " has no cells");
  const Order left = memory_order(Layout::left, cells.rank, cells.box.extents());
  if (left == memory_order(Layout::right, cells.rank, cells.box.extents())) return {cells.box, shape, -1};
  return {cells.box, shape, static_cast<Index>(memory_order(cells) == left ? Layout::left : Layout::right)};
}

/// Returns the whole shape.
Index3 stack(std::vector<Claim>& claims, int axis) {
  Index3 end = claims[0].box.end;
  end[axis] = 0;
  for (Claim& claim : claims) {
    claim.box.begin[axis] = end[axis];
    claim.box.end[axis] = end[axis] += claim.box.end[axis];
    if (claim.box.end != end)
      fail("the ranks' Views may differ only on their first axis; for other blocks, give 'offset' and 'shape'");
  }
  return end;
}

/// A cell of `box` that no block holds, by bisection. There must be one, and the blocks must not overlap.
Index3 gap_in(Box3 box, const std::vector<Claim>& claims) {
  for (int axis = 0; axis < 3; ++axis) {
    while (box.extent(axis) > 1) {
      Box3 half = box;
      half.end[axis] -= box.extent(axis) / 2;
      Index held = 0;
      for (const Claim& claim : claims) held += intersection(claim.box, half).size();
      (held < half.size() ? box.end : box.begin)[axis] = half.end[axis];
    }
  }
  return box.begin;
}

/// Each rank compares its own block with the others, so that thousands of ranks take no millions of steps.
void require_tiling(const Communicator& comm, const std::vector<Claim>& claims, int rank) {
  const Box3 whole{{}, claims[0].shape};
  const Box3& own = claims[comm.rank()].box;
  std::string overlap;
  Index cells = 0;
  for (int other = 0; other < std::ssize(claims); ++other) {
    const Box3& box = claims[other].box;
    if (!box.empty() && intersection(box, whole) != box)
      fail("the block of rank ", other, " runs ", box_text(box, rank), ", outside the shape ",
           shape_text(whole.end, rank));
    if (const Box3 both = intersection(own, box); other > comm.rank() && !both.empty() && overlap.empty())
      overlap = text("the blocks of ranks ", comm.rank(), " and ", other, " overlap, ", box_text(both, rank));
    cells += box.size();
  }
  if (overlap = comm.first(overlap); !overlap.empty()) fail(overlap);
  if (cells < whole.size())
    fail("the blocks leave gaps, the first at ", shape_text(gap_in(whole, claims), rank), ": they hold ", cells,
         " of the ", whole.size(), " cells of the shape ", shape_text(whole.end, rank),
         comm.size() == 1 ? "; this run has one rank, and the option 'ranks' gives it more" : "");
}

}  // namespace

HostBlocks::HostBlocks(const Communicator& comm, const AnyArray& given, const Block& block, bool must_tile)
    : is_stacked(block.shape.empty()) {
  const Array cells = interior_of(given.cells(), block);
  std::vector<Claim> claims = comm.all_gather(std::vector{claim_of(cells, block)});
  for (const Claim& claim : claims) {
    if (claim.shape != claims[0].shape)
      fail("ranks 0 and ", &claim - claims.data(), " give different shapes for the whole field");
    if (!layout && claim.layout >= 0) layout = static_cast<Layout>(claim.layout);
  }
  shape = is_stacked ? stack(claims, 3 - cells.rank) : claims[0].shape;
  if (must_tile && !is_stacked) require_tiling(comm, claims, cells.rank);
  if (comm.talks()) std::ranges::transform(claims, std::back_inserter(boxes), &Claim::box);
  view = {cells.moved_to(claims[comm.rank()].box.begin), given.access(), std::make_shared<const AnyArray>(given)};
}

}  // namespace tessella::detail
