#pragma once

#include <memory>
#include <vector>

#include "tessella/core/detail/array/array.hpp"

namespace tessella::detail {

/// A grid cut into a block for each rank. Some blocks may be empty.
class Decomposition {
 public:
  /// Even blocks, `counts` of them along each axis, numbered in memory order.
  Decomposition(const Index3& shape, const Order& order, const Index3& counts);
  /// These blocks, which tile the grid.
  Decomposition(const Index3& shape, const Order& order, std::vector<Box3> blocks);

  /// The even blocks on which a stencil is expected to be fastest. The axis `whole`, if there is one, is not cut.
  static Decomposition fastest(const Index3& shape, const Order& order, int ranks, int whole = -1);
  /// Runs of whole planes on that axis.
  static Decomposition slabs(const Index3& shape, const Order& order, int ranks, int axis);

  const Index3& shape() const { return shape_; }
  /// In which blocks lie in memory.
  const Order& order() const { return order_; }
  /// The blocks along each axis; of given blocks, the places at which some begin.
  const Index3& counts() const { return counts_; }
  bool cuts(int axis) const { return counts_[axis] > 1 && shape_[axis] > 1; }

  Box3 block(int rank) const;
  /// The extents of the block with the most cells.
  Index3 largest() const;
  /// Whether each rank has the same cells in both.
  bool matches(const Decomposition& other) const;

 private:
  int ranks() const { return static_cast<int>(given_ ? std::ssize(*given_) : volume(counts_)); }

  Index3 shape_;
  Order order_;
  Index3 counts_{};
  std::shared_ptr<const std::vector<Box3>> given_;
};

/// Whether the boxes hold the same cells, as any two empty ones do.
inline bool same_box(const Box3& a, const Box3& b) { return a == b || (a.empty() && b.empty()); }

}  // namespace tessella::detail
