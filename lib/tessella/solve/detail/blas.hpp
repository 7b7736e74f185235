#pragma once

#include "tessella/core/detail/exec/space.hpp"

// Kokkos Kernels on plain memory of a space.
namespace tessella::detail {

/// Waits for the result.
double dot_product(const Space& space, const double* a, const double* b, Index count);

/// y = a x + b y
void scale_and_add(const Space& space, double a, const double* x, double b, double* y, Index count);

}  // namespace tessella::detail
