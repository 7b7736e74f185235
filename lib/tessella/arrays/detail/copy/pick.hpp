#pragma once

#include "tessella/core/detail/exec/operation.hpp"

namespace tessella::detail {

/// Reads the listed cells as float64. One that lies outside the array's box gives 0. All is in the space's memory.
void pick_cells(const Space& space, const Array& in, const Index3* cells, Index count, double* values);

}  // namespace tessella::detail
