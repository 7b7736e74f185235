#pragma once

#include "tessella/regions/detail/flood/propagation.hpp"

namespace tessella::detail {

/// What a cell is to a flood that comes from the highest keys. It takes the three low bits of a byte.
enum Status : std::uint8_t {
  wall,
  marker,
  slope,    ///< it has a higher neighbour
  plateau,  ///< it has none
  shore     ///< a cell of a plateau beside a marker or a slope of its own level
};

/// Finds how far the cells of plateaus lie from their shores. Two cells of plateaus that touch have one level, so the
/// search needs no levels, and may take their memory.
class Plateaus {
 public:
  /// A plateau's cell that no shore reaches has a nearness of 0. That of a shore is one below this.
  static constexpr std::uint32_t nearest = highest<std::uint32_t>;

  /// The status lies in the output if that has room.
  Plateaus(const RegionGrid& grid, int connectivity, Arena& arena);

  /// Padded. The caller sets each of the block's cells to `wall`, `marker` or `plateau`.
  Line<std::uint8_t> status(const Array& out, std::byte* workspace) const;

  /// Collective. Tells slopes and shores from the rest. `levels` is padded, has its ghosts, and is 0 in walls. Returns
  /// whether there is a slope.
  template <class Key>
  bool classify(const Line<Key>& levels, const Line<std::uint8_t>& status, std::byte* workspace) const;

  /// Collective. Fills the padded `nearness`, which falls by `step` with each cell from a shore.
  void search(const Line<std::uint8_t>& status, const Line<std::uint32_t>& nearness, std::uint32_t step,
              std::byte* workspace) const;

 private:
  RegionGrid grid_;
  NeighbourSet neighbours_;
  GhostExchange ghosts_;
  Arena::Part status_;
  Flag has_slope_;
  Propagation<std::uint32_t> propagation_;
};

}  // namespace tessella::detail
