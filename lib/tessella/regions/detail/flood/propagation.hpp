#pragma once

#include "tessella/regions/detail/flood/keyed_cells.hpp"

namespace tessella::detail {

/// How high each cell may be raised.
template <class Key>
struct Ceiling {
  KeyedCells<Key> cells{};               ///< without any, there is no bound
  const std::uint8_t* status = nullptr;  ///< padded. If there is one, cells below `least_status` have a ceiling of 0.
  std::uint8_t least_status = 0;
};

/// What a visit found.
struct TileVisit {
  std::uint64_t level;  ///< the highest to which it can raise a cell of another tile
  NeighbourSet wakes;   ///< those tiles; and bit 13, its own, if it changed
};

/// Raises each cell to its greatest neighbour less a step, as far as its ceiling, until none changes. With a step of 0
/// that is a reconstruction by dilation, and with 1 a breadth-first search. The order has no say in the result.
///
/// A tile is swept in fast memory until it is stable, and then wakes the tiles that it can raise (Jeong and Whitaker,
/// "A fast iterative method for eikonal equations", 2008). So the work follows the front, and not the grid.
template <class Key>
class Propagation {
 public:
  Propagation(const RegionGrid& grid, int connectivity, Arena& arena);

  /// Collective. `keys` is padded, and gets its ghosts too.
  void run(const Line<Key>& keys, const Ceiling<Key>& ceiling, Key step, std::byte* workspace) const;

 private:
  struct Flood;

  RegionGrid grid_;
  int connectivity_;
  GhostExchange ghosts_;
  Tiles<3> tiles_;
  Arena::Part list_, visits_;
  Arena::Parts scratch_;
};

}  // namespace tessella::detail
