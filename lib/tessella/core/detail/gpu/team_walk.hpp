#pragma once

#include "tessella/core/box.hpp"

namespace tessella::detail {

/// One thread's cells of a small box that a team walks in row-major order, without a division for each cell.
struct TeamWalk {
  int z, y, x;

  TESSELLA_INLINE TeamWalk(const Index3& extents, int thread, int threads)
      : nz_(static_cast<int>(extents[0])), ny_(static_cast<int>(extents[1])), nx_(static_cast<int>(extents[2])) {
    split(thread, z, y, x);
    split(threads, step_z_, step_y_, step_x_);
  }

  TESSELLA_INLINE bool valid() const { return z < nz_; }
  TESSELLA_INLINE Index3 cell() const { return {z, y, x}; }
  TESSELLA_INLINE void next() {
    x += step_x_;
    y += step_y_ + (x >= nx_ ? 1 : 0);
    z += step_z_ + (y >= ny_ ? 1 : 0);
    x -= x >= nx_ ? nx_ : 0;
    y -= y >= ny_ ? ny_ : 0;
  }

 private:
  TESSELLA_INLINE void split(int number, int& planes, int& rows, int& cells) const {
    const int all_rows = number / nx_;
    cells = number - all_rows * nx_;
    planes = all_rows / ny_;
    rows = all_rows - planes * ny_;
  }

  int nz_, ny_, nx_;
  int step_z_, step_y_, step_x_;
};

}  // namespace tessella::detail
