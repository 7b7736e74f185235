#pragma once

#include "tessella/regions/detail/components/runs.hpp"
#include "tessella/regions/detail/components/seams.hpp"

namespace tessella::detail {

/// Which cells form regions.
enum class Joined { non_zero, zero, equal_non_zero };

/// Finds the connected components of a grid. `Node` is an unsigned integer that can count its cells.
template <class Node>
class Components {
 public:
  struct Found {
    Runs<Node> runs;  ///< each one's parent is the first run of its piece, whose number is the piece's
    Index count;      ///< of the runs
    Seams seams;
  };

  Components(const RegionGrid& grid, int connectivity, Joined joined, Arena& arena);

  /// That a block can have.
  Index most_runs() const;
  /// Collective.
  Found find(const Array& in, std::byte* workspace) const;
  /// Gives each cell the name of its piece, or 0, with the bits of `flip` inverted. `names` may lie in `out`.
  void paint(const Found& found, const Line<Node>& names, const Array& out, Node flip = 0) const;

 private:
  Seams seams_of(const Runs<Node>& runs, const CellBits& values) const;

  RegionGrid grid_;
  int connectivity_;
  Joined joined_;
  Arena::Cells set_, starts_, before_;
  Arena::Part parents_;
};

}  // namespace tessella::detail
