#pragma once

#include "tessella/core/box.hpp"
#include "tessella/io/detail/calibration.hpp"

namespace tessella::detail {

/// Where a field's cells are, on three padded axes.
struct Grid : Calibration {
  Grid() = default;
  Grid(int given_rank, const Index3& given_shape, Calibration calibration = {})
      : Calibration(std::move(calibration)), rank(given_rank), shape(given_shape) {}

  int rank = 0;
  Index3 shape{1, 1, 1};

  /// Throws if the spacing is unknown on an axis that is longer than 1.
  void require_lengths(const std::string& user) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (shape[axis] > 1) require_spacing(axis, rank, user);
    }
  }
  /// A position in cells from the first. Throws unless it lies between the faces, which are half a cell further out.
  double index_of(int axis, double position) const;
  Box3 box() const { return {{}, shape}; }
  friend bool operator==(const Grid&, const Grid&) = default;
};

}  // namespace tessella::detail
