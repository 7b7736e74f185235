#pragma once

#include <optional>

#include "tessella/core/detail/grid/edges.hpp"
#include "tessella/distributed/detail/distribution.hpp"

// The grid as the region kernels see it. They take a rank's blocks of their fields, packed in the grid's memory order.
// An array that needs its neighbours is padded: it has a ghost cell at each face behind which the grid goes on.
namespace tessella::detail {

/// Sets of the 27 cells around one: bit 9 (dz + 1) + 3 (dy + 1) + (dx + 1) stands for an offset.
using NeighbourSet = std::uint32_t;

TESSELLA_INLINE constexpr Index3 offset_of(int neighbour) {
  return {neighbour / 9 - 1, neighbour / 3 % 3 - 1, neighbour % 3 - 1};
}
TESSELLA_INLINE constexpr int axes_crossed(const Index3& offset) {
  return (offset[0] != 0 ? 1 : 0) + (offset[1] != 0 ? 1 : 0) + (offset[2] != 0 ? 1 : 0);
}
/// Those that differ from the cell on at most `connectivity` axes.
constexpr NeighbourSet neighbours_within(int connectivity) {
  NeighbourSet all = 0;
  for (int k = 0; k < 27; ++k) all |= k != 13 && axes_crossed(offset_of(k)) <= connectivity ? 1U << k : 0;
  return all;
}

/// A rank's block. All is in memory order, with the indices of the whole grid.
struct RegionBlock {
  Index3 shape;
  Box3 own, padded;
  Index3 own_stride, stride;  ///< of a field, and of a padded array
  Index3 row_major;           ///< the strides of the whole grid in its logical order
  bool periodic[3];           ///< and longer than one cell
  bool bounded[3];            ///< whether the field has that axis, and it is not periodic

  TESSELLA_INLINE Index own_place(const Index3& cell) const { return dot(cell - own.begin, own_stride); }
  TESSELLA_INLINE Index place(const Index3& cell) const { return dot(cell - padded.begin, stride); }
  TESSELLA_INLINE bool on_face(const Index3& cell, int axis) const {
    return bounded[axis] && (cell[axis] == 0 || cell[axis] == shape[axis] - 1);
  }
  TESSELLA_INLINE bool on_face(const Index3& cell) const {
    return on_face(cell, 0) || on_face(cell, 1) || on_face(cell, 2);
  }
  /// Whether the block is its own neighbour on that axis.
  TESSELLA_INLINE bool wraps(int axis) const { return periodic[axis] && own.extent(axis) == shape[axis]; }
  /// The cell of which a ghost on such an axis is a copy; any other cell stays.
  TESSELLA_INLINE Index3 wrapped(Index3 cell) const {
    TESSELLA_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      if (wraps(axis)) cell[axis] = cell[axis] < 0 ? shape[axis] - 1 : (cell[axis] < shape[axis] ? cell[axis] : 0);
    }
    return cell;
  }
  /// For a cell of the padded box.
  TESSELLA_INLINE Index row_major_index(const Index3& cell) const {
    Index index = 0;
    for (int axis = 0; axis < 3; ++axis)
      index += (cell[axis] < 0 ? shape[axis] - 1 : (cell[axis] < shape[axis] ? cell[axis] : 0)) * row_major[axis];
    return index;
  }

  /// Those of `wanted` that the grid has.
  TESSELLA_INLINE NeighbourSet neighbours_of(const Index3& cell, NeighbourSet wanted) const {
    constexpr NeighbourSet low[3] = {0x1ff, 0x1c0e07, 0x1249249};
    constexpr int to_high[3] = {18, 6, 2};
    TESSELLA_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      if (cell[axis] == padded.begin[axis]) wanted &= ~low[axis];
      if (cell[axis] == padded.end[axis] - 1) wanted &= ~(low[axis] << to_high[axis]);
    }
    return wanted;
  }
  /// Calls `visit(neighbour, offset in a padded array)` for those.
  template <class Visit>
  TESSELLA_INLINE void each_neighbour(const Index3& cell, NeighbourSet wanted, const Visit& visit) const {
    wanted = neighbours_of(cell, wanted);
    TESSELLA_UNROLL
    for (int k = 0; k < 27; ++k) {
      const Index3 offset = offset_of(k);
      if ((wanted >> k & 1) != 0) visit(k, offset[0] * stride[0] + offset[1] * stride[1] + offset[2]);
    }
  }
};

class RegionGrid {
 public:
  /// Of the rules, only `periodic` matters.
  RegionGrid(DistributionPtr distribution, int rank, const FaceRules& rules);

  const RegionBlock& block() const { return block_; }
  const Distribution& distribution() const { return *distribution_; }
  const Space& space() const { return distribution_->space(); }
  const Communicator& comm() const { return distribution_->comm(); }
  const Order& order() const { return distribution_->order(); }
  int rank() const { return rank_; }
  Box3 block_of(int rank) const { return order()(distribution_->block(rank)); }
  bool has_ghosts() const { return block_.padded != block_.own; }

  /// Both in memory order.
  Array own(Type type, void* cells = nullptr) const { return packed_array(cells, type, 3, block_.own); }
  Array padded(Type type, void* cells = nullptr) const { return packed_array(cells, type, 3, block_.padded); }
  /// Throws unless it runs from 1 to the rank.
  int checked(int connectivity) const;

  /// Whether indices of cells need 64 bits. Tests set it on small grids.
  bool is_huge;

 private:
  DistributionPtr distribution_;
  int rank_;
  RegionBlock block_;
};

/// Fills the ghosts of a padded array, corners too.
class GhostExchange {
 public:
  GhostExchange(const RegionGrid& grid, Type type);

  void run(void* cells) const { exchange_.run(padded_.with_data(cells), padded_.with_data(cells)); }

 private:
  Array padded_;
  Exchange exchange_;
};

/// A word of the workspace that kernels set, and the host reads.
class Flag {
 public:
  explicit Flag(Arena& arena) : part_(arena.take(sizeof(int))) {}

  int* cleared(const Space& space, std::byte* workspace) const;
  /// Collective: whether a kernel of any rank has set it.
  bool is_set(const RegionGrid& grid, std::byte* workspace) const;

  /// It reads first, so that threads do not fight for the cache line.
  TESSELLA_INLINE static void set(int* flag) {
    if (*flag == 0) *flag = 1;
  }

 private:
  Arena::Part part_;
};

}  // namespace tessella::detail
