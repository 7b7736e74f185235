#pragma once

#include <vector>

#include "tessella/core/detail/array/array.hpp"

namespace tessella::detail {

/// A small array on the host, in row-major order. long double holds the values of every cell type.
struct SmallArray {
  int rank = 1;
  Index3 shape{1, 1, 0};
  std::vector<long double> values;
};

/// Reads an array in host memory.
SmallArray read_small_array(const Array& array);

}  // namespace tessella::detail
