#pragma once

#include "tessella/solve/detail/operator/network.hpp"

namespace tessella::detail::solver {

/// A rank's cells in blocks of up to eight. A thread takes a block, and no other touches the aggregates inside it.
class Blocks {
 public:
  static constexpr int most_cells = 8;

  /// They are longest where the links are strongest, since the smoother leaves the error smooth only along those.
  explicit Blocks(const FiniteVolumes& volumes);

  Box3 all() const {
    Box3 box{};
    for (int axis = 0; axis < 3; ++axis) box.end[axis] = ceil_div(own_.extent(axis), side(axis));
    return box;
  }
  KOKKOS_FORCEINLINE_FUNCTION int side(int axis) const { return 1 << bits_[axis]; }
  /// From a cell's number in its block to that of the next one along the axis.
  KOKKOS_FORCEINLINE_FUNCTION int step(int axis) const {
    return 1 << (axis == 2 ? 0 : bits_[2] + (axis == 1 ? 0 : bits_[1]));
  }
  KOKKOS_FORCEINLINE_FUNCTION bool has_next(int number, int axis) const {
    return (number & (side(axis) - 1) * step(axis)) != (side(axis) - 1) * step(axis);
  }

  /// Calls `visit(number, cell, node)` for the block's unknowns.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_unknown(const Network& network, const Index3& block, const Visit& visit) const {
    const Index3 first = own_.begin + Index3{block[0] << bits_[0], block[1] << bits_[1], block[2] << bits_[2]};
    for (int number = 0; number < step(0) << bits_[0]; ++number) {
      const int row = number >> bits_[2];
      const Index3 cell = first + Index3{row >> bits_[1], row & (side(1) - 1), number & (side(2) - 1)};
      if (cell[0] >= own_.end[0] || cell[1] >= own_.end[1] || cell[2] >= own_.end[2]) continue;
      if (const Node node = network.node_at(cell); node >= network.first_unknown) visit(number, cell, node);
    }
  }

 private:
  Box3 own_;
  int bits_[3] = {};  ///< of a side
};

}  // namespace tessella::detail::solver
