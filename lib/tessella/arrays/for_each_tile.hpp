#pragma once

#include <string>

#include "tessella/arrays/detail/scratch_tile.hpp"
#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/core/detail/exec/profiling.hpp"
#include "tessella/core/detail/gpu/team_walk.hpp"
#include "tessella/core/loop_options.hpp"

namespace tessella {
namespace detail {

template <class T, int Rank, int Fast, class Exec, class F>
struct TileTeam;

/// What users know as ScratchTile.
template <class T, int Rank, int Fast>
class ScratchTileOf {
 public:
  /// The tile's cells.
  KOKKOS_FORCEINLINE_FUNCTION Box<Rank> box() const { return unpadded<Rank>(turned<Fast>(box_)); }
  /// The cells that the scratch has: the tile and its halo, which may reach beyond the array.
  KOKKOS_FORCEINLINE_FUNCTION Box<Rank> with_halo() const { return unpadded<Rank>(turned<Fast>(held_)); }

  /// The scratch cell with the array's indices. It begins with no particular value.
  template <class... Int>
  KOKKOS_FORCEINLINE_FUNCTION T& operator()(Int... indices) const {
    static_assert(sizeof...(Int) == Rank, "tessella: a tile's scratch takes one index for each axis");
    const Indices<Rank> given{static_cast<Index>(indices)...};
    const Index3 cell = turned<Fast>(padded(Box<Rank>{given, given}).begin) - held_.begin;
    if (team_ != nullptr)
      return scratch_[static_cast<int>(cell[0]) * plane_ + static_cast<int>(cell[1]) * row_ +
                      static_cast<int>(cell[2])];
    return scratch_[cell[0] * plane_ + cell[1] * row_ + cell[2]];
  }

  /// One stage: calls `f(i, j, k)` for each cell of `cells`, in parallel. What it writes, the next stage can read.
  template <class F>
  KOKKOS_FORCEINLINE_FUNCTION void each(const Box<Rank>& cells, const F& f) const {
    const Box3 part = turned<Fast>(padded(cells));
    if (part.empty()) return;
    if (team_ == nullptr) return call_on_rows<Rank, Fast>(f, part);
    for (TeamWalk walk(part.extents(), team_->team_rank(), block_threads); walk.valid(); walk.next())
      call_at_cell<Rank, Fast>(f, part.begin + walk.cell());
    team_->team_barrier();
  }

 private:
  template <class, int, int, class, class>
  friend struct TileTeam;

  KOKKOS_FORCEINLINE_FUNCTION ScratchTileOf(const Box3& tile, const Index3& halo, T* scratch,
                                            const TeamMember<DeviceExec>* team)
      : box_(tile),
        held_{tile.begin - halo, tile.end + halo},
        row_(static_cast<int>(held_.extent(2))),
        plane_(row_ * static_cast<int>(held_.extent(1))),
        scratch_(scratch),
        team_(team) {}

  Box3 box_, held_;
  int row_, plane_;
  T* scratch_;
  const TeamMember<DeviceExec>* team_;  ///< null on the host, where one thread has the tile
};

template <class T, int Rank, int Fast, class Exec, class F>
struct TileTeam {
  static constexpr int level = runs_on_host<Exec> ? 1 : 0;
  F f;
  Tiles<3> tiles;
  Index3 halo;
  Index cells;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember<Exec>& team) const {
    T* scratch = team_scratch<T>(team, cells, level);
    const TeamMember<DeviceExec>* threads = nullptr;
    if constexpr (!runs_on_host<Exec>) threads = &team;
    for (Index number = team.league_rank(); number < tiles.size(); number += team.league_size()) {
      f(ScratchTileOf<T, Rank, Fast>(tiles[number], halo, scratch, threads));
    }
  }
};

}  // namespace detail

/// A tile of a View of that type, with a scratch cell of type `T` for each of its cells and its halo's.
template <class T, class View>
using ScratchTile = detail::ScratchTileOf<T, detail::rank_of<View>,
                                          detail::fast_axis<typename View::array_layout, detail::rank_of<View>>>;

/// Calls `f(tile)` with a ScratchTile<T, View> for each tile of the View. The scratch lies in a core's cache or in a
/// GPU's shared memory; a tile that would not fit there is made smaller. On a GPU a whole team makes the call, so all
/// work belongs in `tile.each`. Throws Error if the halo is negative, has another rank, or leaves no cell of a tile
/// within the scratch.
template <class T, class Exec, class View, class F>
void for_each_tile(const std::string& label, const Exec& exec, const View& view, const PerAxis<Index>& halo, const F& f,
                   const LoopOptions& options = {}) {
  using namespace detail;
  const ProfilingRegion region(label);
  check_view<Exec, View>();
  constexpr int rank = rank_of<View>;
  constexpr int fast = fast_axis<typename View::array_layout, rank>;
  constexpr auto size = Index{sizeof(T)};
  const Box3 box = turned<fast>(geometry_of(view).box);
  const Index3 width = turned<fast>(to_index3(halo.padded(rank, 0, "the halo")));
  const Index3 wanted = turned<fast>(requested_tile(options.tile, rank));
  Index3 tile = runs_on_host<Exec>
                    ? scratch_tile(box.end, wanted, width, 1024, cache_bytes() / 4 / size, (Index{16} << 20) / size)
                    : scratch_tile(box.end, wanted, width, 64, 24576 / size, team_scratch_bytes / size);
  if (runs_on_host<Exec> && wanted[2] == 0) tile = balanced_tile(box.end, tile, workers_of(exec));
  const TileTeam<T, rank, fast, Exec, F> kernel{f, Tiles<3>(box, tile), width, volume(tile + width + width)};
  launch_teams(label, exec, lesser(kernel.tiles.size(), Index{1} << 30), runs_on_host<Exec> ? 1 : block_threads,
               kernel.cells * size, kernel, kernel.level);
}

}  // namespace tessella
