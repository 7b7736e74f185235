#pragma once

#include "tessella/regions/detail/flood/propagation.hpp"

namespace tessella::detail {

/// What a cell is to a flood that comes from the highest keys. It takes the three low bits of a byte.
enum Status : std::uint8_t {
  wall,
  marker,
  slope,    ///< it has a higher neighbour
  plateau,  ///< it has none
  outlet    ///< a cell of a plateau beside a marker or a slope of its own level
};

/// Finds how far the cells of plateaus lie from their outlets. Two cells of plateaus that touch have one level, so the
/// search needs no levels, and may take their memory.
class Plateaus {
 public:
  /// Floods only raise keys, so a depth is kept as its nearness: this less the depth, or 0 where no outlet reaches.
  static constexpr std::uint32_t nearest = highest<std::uint32_t>;

  /// The status lies in the output if that has room.
  Plateaus(const RegionGrid& grid, int connectivity, Arena& arena);

  /// Padded. The caller sets each of the block's cells to `wall`, `marker` or `plateau`.
  Line<std::uint8_t> status(const Array& out, std::byte* workspace) const;

  /// Collective. Tells slopes and outlets from the rest. `levels` is padded, has its ghosts, and is 0 in walls.
  template <class Key>
  void classify(const Line<Key>& levels, const Line<std::uint8_t>& status) const;

  /// Collective. Fills the padded `nearness`, which falls by `step` with each cell from an outlet.
  void search(const Line<std::uint8_t>& status, const Line<std::uint32_t>& nearness, std::uint32_t step,
              std::byte* workspace) const;

 private:
  RegionGrid grid_;
  NeighbourSet neighbours_;
  GhostExchange ghosts_;
  Arena::Part status_;
  Propagation<std::uint32_t> propagation_;
};

}  // namespace tessella::detail
