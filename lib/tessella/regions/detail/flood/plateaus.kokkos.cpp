#include "tessella/regions/detail/flood/plateaus.hpp"

namespace tessella::detail {
namespace {

template <class Key>
struct Classify {
  RegionBlock block;
  NeighbourSet neighbours;
  Line<Key> levels;
  Line<std::uint8_t> status;
};

template <class Key>
struct FindSlopes : Classify<Key> {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index place = this->block.place(cell);
    if (this->status(place) != plateau) return;
    const Key* const level = &this->levels(place);
    Key top = 0;
    this->block.each_neighbour(cell, this->neighbours, [&](int, Index offset) { top = greater(top, level[offset]); });
    if (top > *level) this->status(place) = slope;
  }
};

/// Threads do not race: they ask only whether a neighbour is a marker or a slope, and make neither.
template <class Key>
struct FindOutlets : Classify<Key> {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index place = this->block.place(cell);
    std::uint8_t* const own = &this->status(place);
    if (*own != plateau) return;
    const Key* const level = &this->levels(place);
    bool is_outlet = false;
    this->block.each_neighbour(cell, this->neighbours, [&](int, Index offset) {
      if (own[offset] == marker || own[offset] == slope) is_outlet |= level[offset] == *level;
    });
    if (is_outlet) *own = outlet;
  }
};

struct StartAtOutlets {
  Line<std::uint8_t> status;
  Line<std::uint32_t> nearness;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index place) const {
    nearness(place) = status(place) == outlet ? Plateaus::nearest - 1 : 0;
  }
};

}  // namespace

Plateaus::Plateaus(const RegionGrid& grid, int connectivity, Arena& arena)
    : grid_(grid),
      neighbours_(neighbours_within(connectivity)),
      ghosts_(grid, Type::uint8),
      status_(arena.take(grid.has_ghosts() ? grid.block().padded.size() : 0)),
      propagation_(grid, connectivity, arena) {}

Line<std::uint8_t> Plateaus::status(const Array& out, std::byte* workspace) const {
  return line_of<std::uint8_t>(grid_.padded(Type::uint8, grid_.has_ghosts() ? status_.in(workspace) : out.data));
}

template <class Key>
void Plateaus::classify(const Line<Key>& levels, const Line<std::uint8_t>& status) const {
  const Space& space = grid_.space();
  const Classify<Key> cells{grid_.block(), neighbours_, levels, status};
  for_block("tessella::plateaus::slopes", space, cells.block.own, FindSlopes<Key>{cells});
  ghosts_.run(status.data());
  for_block("tessella::plateaus::outlets", space, cells.block.own, FindOutlets<Key>{cells});
}

template void Plateaus::classify(const Line<std::uint32_t>&, const Line<std::uint8_t>&) const;
template void Plateaus::classify(const Line<std::uint64_t>&, const Line<std::uint8_t>&) const;

void Plateaus::search(const Line<std::uint8_t>& status, const Line<std::uint32_t>& nearness, std::uint32_t step,
                      std::byte* workspace) const {
  for_numbers("tessella::plateaus::start", grid_.space(), grid_.block().padded.size(),
              StartAtOutlets{status, nearness});
  propagation_.run(nearness, {.status = status.data(), .least_status = plateau}, step, workspace);
}

}  // namespace tessella::detail
