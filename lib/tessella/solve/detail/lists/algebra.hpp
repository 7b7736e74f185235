#pragma once

#include "tessella/solve/detail/lists/lists.hpp"

// Vector and sparse algebra on this rank's lists, from Kokkos Kernels.
namespace tessella::detail::solver {

/// Compressed sparse rows. The columns of a row ascend, or are in the order in which `product` left them.
struct SparseMatrix {
  List<Node> starts;  ///< of the rows, and then the end of the last
  List<Node> columns;
  List<float> values;
  Node width = 0;

  Node height() const { return static_cast<Node>(starts.size - 1); }
};

/// Waits for the result.
double dot_product(const Space& space, const double* a, const double* b, Index count);
/// y = a x + b y, in the first `count` items.
void scale_and_add(const Space& space, double a, const Vector& x, double b, const Vector& y, Index count);
/// y = matrix x
void multiply(const Space& space, const SparseMatrix& matrix, const Vector& x, const Vector& y);
SparseMatrix product(const Space& space, const SparseMatrix& left, const SparseMatrix& right);

}  // namespace tessella::detail::solver
