#include "tessella/regions/detail/flood/propagation.hpp"

#include <numeric>

#include "tessella/regions/detail/flood/tile_flood.hpp"
#include "tessella/regions/detail/flood/tile_queue.hpp"

namespace tessella::detail {
namespace {

/// Doubles the shortest side while the tile fits, with rows longer than the other sides. A thin front costs a whole
/// tile for each that it enters, so tiles of fewer axes have fewer cells.
Index3 flood_tile(const RegionGrid& grid, int key_bytes) {
  const Index3 extents = grid.block().own.extents();
  const bool on_device = grid.space().on_device();
  const bool is_deep = extents[0] > 4;
  const Index row_bias = !is_deep ? 1 : (on_device ? 2 : 4);
  Index3 sides{1, 1, 1};
  while (true) {
    int shortest = -1;
    const auto length = [&](int axis) { return sides[axis] * (axis == 2 ? 1 : row_bias); };
    for (int axis = 2; axis >= 0; --axis) {
      if (sides[axis] < extents[axis] && (shortest < 0 || length(axis) < length(shortest))) shortest = axis;
    }
    if (shortest < 0) return sides;
    Index3 larger = sides;
    larger[shortest] = lesser(2 * sides[shortest], extents[shortest]);
    const TileLayout layout(larger, grid.block().shape);
    const bool fits = on_device ? layout.size * key_bytes <= team_scratch_bytes : layout.ceilings < 1 << 15;
    if (!fits || volume(larger) > (is_deep ? 1 << 14 : 1 << 12)) return sides;
    sides = larger;
  }
}

template <class Key>
struct VisitTiles {
  FloodJob<Key> job;
  Tiles<3> tiles;
  const Index* list;
  TileVisit* visits;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember<DeviceExec>& team) const {
    const TeamCrew crew{team};
    const int number = team.league_rank();
    TileFlood<Key, TeamCrew>(job, crew, tiles[list[number]], team_scratch<Key>(team, job.layout.size))
        .run(visits[number]);
  }
  void on_host(Index number, Key* scratch) const {
    call_vectorised([&] {
      const FloodJob<Key> own = job;  // which no store can change
      const HostCrew crew;
      TileFlood<Key, HostCrew>(own, crew, tiles[list[number]], scratch).run(visits[number]);
    });
  }
};

}  // namespace

/// One run.
template <class Key>
struct Propagation<Key>::Flood {
  const Propagation& plan;
  VisitTiles<Key> kernel;
  std::byte* workspace;
  TileQueue queue{plan.tiles_.size()};
  Index visited = 0;

  /// Large batches even out the workers' loads. But if tiles come again and again, lower floods are running ahead in a
  /// maze, and a batch only fills the machine once.
  Index batch_size() const {
    const Space& space = plan.grid_.space();
    return Index{space.workers()} * (visited < 8 * plan.tiles_.size() ? 16 : (space.on_device() ? 3 : 1));
  }

  /// Whether it lies beside another rank's block.
  bool feeds_ghosts(Index number) const {
    if (plan.grid_.comm().alone()) return false;
    const RegionBlock& block = plan.grid_.block();
    const Box3 reach = intersection(grown(plan.tiles_[number], 1), block.padded);
    return !block.own.contains(block.wrapped(reach.begin)) ||
           !block.own.contains(block.wrapped(reach.end - Index3{1, 1, 1}));
  }

  /// Queues the tiles that a visit wakes, round the block.
  void wake_around(Index tile, const TileVisit& visit) {
    const Index3& counts = plan.tiles_.counts();
    Index terms[3][3] = {};  // of a tile's number, by axis and offset
    for (Index axis = 2, stride = 1; axis >= 0; stride *= counts[axis--]) {
      const Index own = tile / stride % counts[axis];
      terms[axis][0] = (own > 0 ? own - 1 : counts[axis] - 1) * stride;
      terms[axis][1] = own * stride;
      terms[axis][2] = (own + 1 < counts[axis] ? own + 1 : 0) * stride;
    }
    for (NeighbourSet rest = visit.wakes & ~(1U << 13); rest != 0; rest &= rest - 1) {
      const Index3 to = offset_of(lowest_bit(rest));
      queue.push(terms[0][to[0] + 1] + terms[1][to[1] + 1] + terms[2][to[2] + 1], visit.level);
    }
  }

  void launch(Index count) const {
    const Space& space = plan.grid_.space();
    if constexpr (has_device) {
      if (space.on_device())
        return launch_teams("tessella::flood", device_of(space), count, block_threads,
                            kernel.job.layout.size * Index{sizeof(Key)}, kernel);
    }
    const auto visit = [&](const Box3& one, int worker) {
      kernel.on_host(one.begin[2], plan.scratch_.template in<Key>(workspace, worker));
    };
    const Box3 all{{}, {1, 1, count}};
    count == 1 ? visit(all, 0) : space.for_tiles("tessella::flood", all, {1, 1, 1}, visit);
  }

  /// Visits these tiles, and all that they wake. Returns whether a cell may have changed that is another rank's ghost.
  bool drain(std::vector<Index> tiles) {
    const Space& space = plan.grid_.space();
    bool has_changed = false;
    for (; !tiles.empty(); tiles = queue.take(batch_size())) {
      visited += std::ssize(tiles);
      space.upload(plan.list_.in(workspace), tiles.data(), tiles.size() * sizeof(Index));
      launch(std::ssize(tiles));
      const std::vector<TileVisit> visits = downloaded(space, kernel.visits, std::ssize(tiles));
      for (std::size_t i = 0; i < tiles.size(); ++i) {
        has_changed = has_changed || (visits[i].wakes != 0 && feeds_ghosts(tiles[i]));
        if (visits[i].level != 0) wake_around(tiles[i], visits[i]);
      }
    }
    return has_changed;
  }
};

template <class Key>
Propagation<Key>::Propagation(const RegionGrid& grid, int connectivity, Arena& arena)
    : grid_(grid),
      connectivity_(grid.checked(connectivity)),
      ghosts_(grid, type_of<Key>()),
      tiles_(grid.block().own, flood_tile(grid, sizeof(Key))),
      list_(arena.take(tiles_.size() * sizeof(Index))),
      visits_(arena.take(tiles_.size() * sizeof(TileVisit))),
      scratch_(arena.take_each(grid.space().on_device() ? 0 : grid.space().workers(),
                               TileLayout(tiles_.shape(), grid.block().shape).size * sizeof(Key))) {}

template <class Key>
void Propagation<Key>::run(const Line<Key>& keys, const Ceiling<Key>& ceiling, Key step, std::byte* workspace) const {
  const FloodJob<Key> job{grid_.block(), {tiles_.shape(), grid_.block().shape}, keys, ceiling, step, connectivity_};
  Flood flood{*this, {job, tiles_, list_.in<Index>(workspace), visits_.in<TileVisit>(workspace)}, workspace};
  std::vector<Index> tiles(tiles_.size());
  std::iota(tiles.begin(), tiles.end(), 0);
  ghosts_.run(keys.data());
  bool has_changed = flood.drain(tiles);
  std::erase_if(tiles, [&](Index tile) { return !flood.feeds_ghosts(tile); });
  for (; grid_.comm().any(has_changed); has_changed = flood.drain(tiles)) ghosts_.run(keys.data());
  ghosts_.run(keys.data());  // for those that the block gives itself
}

template class Propagation<std::uint32_t>;
template class Propagation<std::uint64_t>;

}  // namespace tessella::detail
