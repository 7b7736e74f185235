#pragma once

#include <vector>

#include "tessella/core/detail/grid/placement.hpp"
#include "tessella/distributed/detail/halos.hpp"

// How a rank's work is cut. Fields have no ghost cells: the interior reads the block as it lies, while each border is
// gathered with its halo. Each such piece is a small grid of its own, with the whole grid's face rules. No cell that
// is computed reads as far as a face where it was cut, so kernels need know nothing of ranks.
namespace tessella::detail {

struct Piece {
  Placement placement;
  Index3 shape;
  Order order;    ///< in which its arrays lie
  Box3 out;       ///< the cells to compute, in the whole grid
  bool gathered;  ///< or else it is the block

  /// The cells to compute, in the piece.
  Box3 box() const { return placement.local(out); }
  Array geometry(Type type, int rank) const { return packed_array(nullptr, type, rank, {{}, shape}, order); }
};

struct Cutting {
  Index3 shape;
  Order order;
  Halo halo;            ///< the widest of any input
  Index row_alignment;  ///< in cells, of an interior's rows
  Box3 regular;         ///< an interior lies within these cells

  /// The pieces in which a rank that holds `block` computes `out`. An interior comes first.
  std::vector<Piece> pieces(const Box3& out, const Box3& block) const;
};

}  // namespace tessella::detail
