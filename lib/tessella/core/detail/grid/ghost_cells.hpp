#pragma once

#include "tessella/core/detail/grid/edges.hpp"

namespace tessella::detail {

/// The outer cells of a host program's array that `Boundary::ghosts` marks. Kernels see the whole array as their grid,
/// and compute only its interior.
class GhostCells {
 public:
  GhostCells() = default;
  /// Throws if the array is too short for them.
  GhostCells(const FaceRules& rules, const Array& array);

  bool any() const { return faces_ != 0; }
  bool at(int axis, int side) const { return (faces_ >> (2 * axis + side) & 1U) != 0; }
  Index width(int axis, int side) const {
    return side == 0 ? interior_.begin[axis] : array_.box.end[axis] - interior_.end[axis];
  }
  const Box3& interior() const { return interior_; }

  /// The interior, at its indices, of an array that has the interior's shape or the whole one. Throws for any other.
  Array interior_of(const Array& other) const;
  /// Throws if these offsets lead from the interior past the ghosts.
  void require_reach(const Box3& reach) const;
  /// "the 2 ghost cells at the low face of axis 0"
  std::string describe(int axis, int side) const;

 private:
  Array array_{};
  Box3 interior_{};
  unsigned faces_ = 0;
};

/// With a rule that adds nothing in place of ghosts. No cell of the interior reads that far.
FaceRules without_ghosts(FaceRules rules);

}  // namespace tessella::detail
