#pragma once

#include <string>

#include "tessella/core/detail/exec/bridges.hpp"
#include "tessella/core/tiles.hpp"

// The one place that makes Kokkos policies. Boxes and tiles here are in memory order: axis 2 has unit stride.
// Policies always count from 0 in 32 bits and never are empty; the functors add the 64-bit corner.
namespace tessella::detail {

template <Kokkos::Iterate Order>
using Rank3 = Kokkos::Rank<3, Order, Order>;

/// Without the hint, a functor of over 512 bytes travels through constant memory, which waits for earlier kernels.
template <class Policy>
auto lightweight(const Policy& policy) {
  return Kokkos::Experimental::require(policy, Kokkos::Experimental::WorkItemProperty::HintLightWeight);
}

inline constexpr int block_threads = 256;

/// A thread block near `wanted` that every kernel can launch: kernels with many registers fail with more threads, and
/// Cuda silently skips cells when a block's third extent is over 64. An all-zero `wanted` gets long rows.
inline Index3 launchable_block(const Index3& counts, Index3 wanted) {
  if (wanted[2] <= 0) {
    wanted[2] = counts[2] > 16 ? round_up(even_length(counts[2], counts[1] > 1 ? 128 : block_threads), 32) : counts[2];
    wanted[1] = wanted[0] = block_threads;
  }
  Index3 block{};
  block[2] = greater<Index>(1, lesser<Index>(wanted[2], block_threads));
  block[1] = greater<Index>(1, lesser(lesser(wanted[1], counts[1]), block_threads / block[2]));
  block[0] =
      greater<Index>(1, lesser(lesser(wanted[0], counts[0]), lesser<Index>(64, block_threads / (block[2] * block[1]))));
  return block;
}

template <class Work>
struct AtCorner {
  Work work;
  Index3 corner;

  template <class... Extra>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int x, int y, int z, Extra&... extra) const {
    work(Index3{corner[0] + z, corner[1] + y, corner[2] + x}, extra...);
  }
};

/// On a GPU: one thread calls `work(cell)` for each cell of `box`. `MinBlocks` caps the registers of a thread.
template <int MinBlocks = 1, class Exec, class Work>
void launch_threads(const std::string& label, const Exec& exec, const Box3& box, const Index3& block,
                    const Work& work) {
  // Index 0 is the unit-stride axis, because Cuda maps it to threadIdx.x whatever the iteration order.
  using Policy = Kokkos::MDRangePolicy<Exec, Rank3<Kokkos::Iterate::Left>, Kokkos::IndexType<int>,
                                       Kokkos::LaunchBounds<block_threads, MinBlocks>>;
  const Index3 tile = launchable_block(box.extents(), block);
  // A launch keeps its count of blocks within an int, and within what a Cuda grid holds on its outer axes.
  Index3 most{0, lesser(box.extent(1), 65535 * tile[1]), lesser(box.extent(2), Index{1} << 30)};
  if (box.empty()) return;
  most[1] = lesser(most[1], (Index{1} << 30) / ceil_div(most[2], tile[2]));
  most[0] = lesser(65535 * tile[0], (Index{1} << 30) / (ceil_div(most[2], tile[2]) * ceil_div(most[1], tile[1])));
  for (const Box3 part : Tiles<3>(box, most)) {
    const Policy policy(exec, {0, 0, 0}, {part.extent(2), part.extent(1), part.extent(0)}, {tile[2], tile[1], tile[0]});
    Kokkos::parallel_for(label, lightweight(policy), AtCorner<Work>{work, part.begin});
  }
}

/// On the host: a policy with one iteration for each tile. Kokkos's own loops over a tile do not vectorise.
template <class Exec>
auto tile_policy(const Exec& exec, const Tiles<3>& tiles) {
  using Policy = Kokkos::MDRangePolicy<Exec, Rank3<Kokkos::Iterate::Right>, Kokkos::IndexType<Index>>;
  const Index3& counts = tiles.counts();
  return Policy(exec, {0, 0, 0}, {counts[0], counts[1], counts[2]}, {1, 1, 1});
}

/// Tiles of `box` near `wanted`, few enough for a policy to count.
inline Tiles<3> countable_tiles(const Box3& box, Index3 wanted) {
  for (int axis = 2; Tiles<3>(box, wanted).size() > Index{1} << 30; axis = (axis + 2) % 3) {
    wanted[axis] = 2 * greater<Index>(1, lesser(wanted[axis], box.extent(axis)));
  }
  return {box, wanted};
}

template <class Work>
struct OnTile {
  const Work* work;
  Tiles<3> tiles;

  template <class... Extra>
  void operator()(Index z, Index y, Index x, Extra&... extra) const {
    (*work)(tiles.at({z, y, x}), extra...);
  }
};

/// On the host: calls `work(tile)` for each tile of `box`, and returns when all are done.
template <class Exec, class Work>
void launch_tiles(const std::string& label, const Exec& exec, const Box3& box, const Index3& tile, const Work& work) {
  if (box.empty()) return;
  const Tiles<3> tiles = countable_tiles(box, tile);
  Kokkos::parallel_for(label, tile_policy(exec, tiles), OnTile<Work>{&work, tiles});
}

/// Reduces `work(number, value)` over the numbers below `count`.
template <class Exec, class Work, class Reducer>
void launch_reduction(const std::string& label, const Exec& exec, Index count, const Work& work,
                      const Reducer& reducer) {
  Kokkos::parallel_reduce(label, lightweight(Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>>(exec, 0, count)), work,
                          reducer);
}

/// A prefix sum of `work(number, sum, is_final)` over the numbers below `count`. Waits for the total.
template <class Sum, class Exec, class Work>
Sum launch_scan(const std::string& label, const Exec& exec, Index count, const Work& work) {
  Sum total{};
  Kokkos::parallel_scan(label, Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>>(exec, 0, count), work, total);
  return total;
}

/// Gives each GPU thread `Cells` cells of a box, one behind the other on the outermost axis that is long enough, so
/// that a warp always touches neighbouring cells.
template <int Cells>
struct ThreadCells {
  Box3 box;
  Box3 threads;
  Index3 spread{1, 1, 1};  ///< from one thread's first cell to the next thread's
  Index3 along{};          ///< from one of its cells to the next
  int axis;

  explicit ThreadCells(const Box3& cells)
      : ThreadCells(cells, cells.extent(0) >= Cells ? 0 : (cells.extent(1) >= Cells ? 1 : 2)) {}

  ThreadCells(const Box3& cells, int given_axis) : box(cells), threads{{}, cells.extents()}, axis(given_axis) {
    threads.end[axis] = ceil_div(threads.end[axis], Cells);
    along[axis] = axis == 2 ? threads.end[2] : 1;
    if (axis < 2) spread[axis] = Cells;
  }

  /// The threads that cover a tile of cells.
  Index3 block(const Index3& tile) const {
    return {ceil_div(tile[0], spread[0]), ceil_div(tile[1], spread[1]), tile[2]};
  }
  TESSELLA_INLINE Index3 cell(const Index3& thread, int i) const {
    return box.begin +
           Index3{thread[0] * spread[0] + i * along[0], thread[1] * spread[1] + i * along[1], thread[2] + i * along[2]};
  }
  TESSELLA_INLINE bool holds(const Index3& cell) const {
    return (cell[0] < box.end[0]) & (cell[1] < box.end[1]) & (cell[2] < box.end[2]);
  }
};

template <class Exec>
using TeamMember = typename Kokkos::TeamPolicy<Exec>::member_type;

/// The scratch that a team can have on every GPU, less what Kokkos keeps for itself.
inline constexpr Index team_scratch_bytes = Index{44} * 1024;

/// Calls `work(team)` in `teams` teams of `threads` threads, with `scratch` bytes of fast memory each.
template <int MaxThreads = block_threads, int MinBlocks = 1, class Exec, class Work>
void launch_teams(const std::string& label, const Exec& exec, Index teams, Index threads, Index scratch,
                  const Work& work, int scratch_level = 0) {
  if (teams <= 0) return;
  Kokkos::TeamPolicy<Exec, Kokkos::LaunchBounds<MaxThreads, MinBlocks>> policy(exec, static_cast<int>(teams),
                                                                               static_cast<int>(threads));
  policy.set_scratch_size(scratch_level, Kokkos::PerTeam(static_cast<int>(scratch) + 32));
  Kokkos::parallel_for(label, lightweight(policy), work);
}

/// The team's scratch, aligned for 16-byte accesses.
template <class T, class Team>
KOKKOS_FORCEINLINE_FUNCTION T* team_scratch(const Team& team, Index count, int level = 0) {
  void* memory = team.team_scratch(level).get_shmem_aligned(count * static_cast<Index>(sizeof(T)), 16);
#ifdef __CUDA_ARCH__
  // Lets the compiler use shared-memory instructions instead of generic ones.
  if (level == 0) __builtin_assume(__isShared(memory));
#endif
  return static_cast<T*>(memory);
}

}  // namespace tessella::detail
