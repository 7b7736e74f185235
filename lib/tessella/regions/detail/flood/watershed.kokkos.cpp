#include "tessella/regions/detail/flood/drainage.hpp"
#include "tessella/regions/detail/flood/flood.hpp"

// The watershed without a priority queue, so that it has one answer on any number of threads. The markers' values are
// reconstructed over the relief, which gives each cell its level. Plateaus are then ordered by the distance from their
// outlets, and each cell follows its steepest neighbour (Roerdink and Meijster, "The watershed transform: definitions,
// algorithms and parallelization strategies", 2000, on lower completion).
namespace tessella::detail {
namespace {

template <class Key>
struct PlaceSeeds {
  RegionBlock block;
  KeyedCells<Key> relief;
  CellBits markers;
  Array mask;  ///< without data, all cells are inside
  Line<Key> levels;
  Line<std::uint8_t> status;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index place = block.own_place(cell);
    const Key key = relief(place);
    const bool is_inside = mask.data == nullptr || std::abs(load_as<double>(mask.data, mask.type, place)) > 0;
    const Status own = !is_inside || relief.is_gap(key) ? wall : (markers(place) != 0 ? marker : plateau);
    status(block.place(cell)) = own;
    levels(block.place(cell)) = own == marker ? key : 0;
  }
};

/// Threads do not race: they read only the low bits of a neighbour's byte, and set only the high bits of their own.
template <class Key>
struct ChooseNeighbours {
  RegionBlock block;
  NeighbourSet neighbours;
  Line<Key> levels;
  Line<std::uint32_t> nearness;
  Line<std::uint8_t> status;

  KOKKOS_FORCEINLINE_FUNCTION int status_at(Index place) const { return status(place) % (1 << status_bits); }
  /// 0 for a cell that no marker reaches.
  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t nearness_at(Index place) const {
    return status_at(place) == marker || status_at(place) == slope ? Plateaus::nearest : nearness(place);
  }
  KOKKOS_FORCEINLINE_FUNCTION Index index_of(const Index3& cell, int neighbour) const {
    return block.row_major_index(cell + offset_of(neighbour));
  }

  KOKKOS_FORCEINLINE_FUNCTION int steepest(const Index3& cell, Index place) const {
    Key top = 0;
    NeighbourSet tops = 0;
    block.each_neighbour(cell, neighbours, [&](int neighbour, Index offset) {
      const Key level = levels(place + offset);
      tops = (level > top ? 0 : tops) | (level >= top ? 1U << neighbour : 0);
      top = greater(top, level);
    });
    int best = lowest_bit(tops);
    std::uint32_t best_nearness = 0;
    for (NeighbourSet rest = count_ones(tops) > 1 ? tops : 0; rest != 0; rest &= rest - 1) {
      const int other = lowest_bit(rest);
      const std::uint32_t near = nearness_at(place + dot(offset_of(other), block.stride));
      if (near < best_nearness || (near == best_nearness && index_of(cell, other) > index_of(cell, best))) continue;
      best = other;
      best_nearness = near;
    }
    return best;
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index place = block.place(cell);
    const bool stays = status_at(place) <= marker || nearness_at(place) == 0;
    status(place) |= (stays ? no_neighbour : steepest(cell, place)) << status_bits;
  }
};

template <class Key>
class Flooding final : public Operation {
 public:
  Flooding(const RegionGrid& grid, const Watershed& what)
      : grid_(grid),
        what_(what),
        propagation_(grid, what.connectivity, arena_),
        plateaus_(grid, what.connectivity, arena_),
        drainage_(grid, what.markers, what.output) {
    Arena until_drainage;
    levels_ = until_drainage.take(grid.padded(type_of<Key>()));
    nearness_ = until_drainage.take(grid.padded(Type::uint32));
    arena_.lend(std::max(until_drainage.bytes(), drainage_.workspace_bytes()));
  }

  void run(const Call& call) const override {
    const Space& space = grid_.space();
    const RegionBlock& block = grid_.block();
    std::byte* const scratch = arena_.scratch(call.workspace);
    const KeyedCells<Key> relief(call.in[0], !what_.descends);
    const Line<Key> levels = line_of<Key>(levels_.in(scratch));
    const Line<std::uint32_t> nearness = line_of<std::uint32_t>(nearness_.in(scratch));
    const Line<std::uint8_t> status = plateaus_.status(call.out[0], call.workspace);

    for_block("tessella::watershed::seed", space, block.own,
              PlaceSeeds<Key>{block, relief, CellBits(call.in[1]), call.in.size() > 2 ? call.in[2] : Array{}, levels,
                              status});
    propagation_.run(levels, {relief, status.data(), marker}, 0, call.workspace);
    plateaus_.classify(levels, status);
    plateaus_.search(status, nearness, 1, call.workspace);
    for_block("tessella::watershed::choose", space, block.own,
              ChooseNeighbours<Key>{block, neighbours_within(what_.connectivity), levels, nearness, status});
    drainage_.run(status, call.in[1], call.out[0], scratch);
  }
  std::string algorithm() const override { return "tile sweeps + steepest paths"; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  RegionGrid grid_;
  Watershed what_;
  Arena arena_;
  Propagation<Key> propagation_;
  Plateaus plateaus_;
  Drainage drainage_;
  Arena::Cells levels_, nearness_;
};

}  // namespace

OperationPtr plan_watershed(const RegionGrid& grid, const Watershed& what) {
  require_whole(what.markers, "markers");
  return visit_key(what.input,
                   [&]<class Key>(Key) -> OperationPtr { return std::make_shared<Flooding<Key>>(grid, what); });
}

}  // namespace tessella::detail
