#pragma once

#include "tessella/core/detail/space.hpp"

// Kokkos Kernels on plain memory of a space.
namespace tessella::detail {

/// Waits for the result.
double dot_product(const Space& space, const double* a, const double* b, Index count);

}  // namespace tessella::detail
