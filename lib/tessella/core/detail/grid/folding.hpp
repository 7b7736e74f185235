#pragma once

#include "tessella/core/detail/grid/edges.hpp"

namespace tessella::detail {

/// Far from an array, its boundary only repeats itself or stays constant. So an offset of any length reads, from every
/// cell, what some offset within about two lengths of the axis reads, and a window's cost is bounded by the array.
///
/// Between two Dirichlet faces each period also adds a step, which cancels under symmetric weights.
class OffsetFolding {
 public:
  explicit OffsetFolding(const AxisEdges& axis);

  /// No folded offset is longer.
  Index limit() const { return limit_; }
  /// Keeps the symmetry about 0.
  Index operator()(Index offset) const;

 private:
  Index period_ = 0;
  Index limit_ = highest<Index>;
};

}  // namespace tessella::detail
