#pragma once

#include <KokkosSparse_CrsMatrix.hpp>

#include "tessella/core/detail/array/views.hpp"
#include "tessella/solve/detail/lists/algebra.hpp"

namespace tessella::detail::solver {

template <class Exec>
using DeviceOf = Kokkos::Device<Exec, typename Exec::memory_space>;
template <class Exec>
using CrsMatrix = KokkosSparse::CrsMatrix<float, Node, DeviceOf<Exec>, void, Node>;

/// Refers to the lists.
template <class Exec>
CrsMatrix<Exec> crs_matrix_of(const SparseMatrix& matrix) {
  using Matrix = CrsMatrix<Exec>;
  return Matrix("tessella::solve", matrix.height(), matrix.width, static_cast<Node>(matrix.values.size),
                typename Matrix::values_type(matrix.values.data(), matrix.values.size),
                typename Matrix::row_map_type(matrix.starts.data(), matrix.starts.size),
                typename Matrix::index_type(matrix.columns.data(), matrix.columns.size));
}

}  // namespace tessella::detail::solver
