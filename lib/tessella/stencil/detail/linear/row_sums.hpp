#pragma once

#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/stencil/detail/linear/grid_kernel.hpp"

namespace tessella::detail {

/// One part of a row of a WeightedSum, on the host, in float64 if `wide` and else in float32.
struct RowSum {
  WeightedSum sum;
  bool wide;
  const void* const* terms;
  const void* weights;  ///< the sum's own, in its precision
  void* result;
  Index count;
  bool streams;                    ///< whether the result should pass the caches
  const void* upcoming = nullptr;  ///< as many cells that a later row will read from memory
};

/// Returns whether every result is finite.
bool sum_row(const RowSum& row);
/// The same sum on rows that lie a constant distance apart. It fetches `lines` from `ahead` for every eight vectors.
struct RowRun {
  Index rows;
  Index term_pitch, result_pitch;  ///< in cells
  Lookahead& ahead;
  int lines;
};
bool sum_rows(const RowSum& first, const RowRun& run);

bool all_finite(const void* row, bool wide, Index count);

/// Rounds a sum's weights to its precision.
inline void round_weights(const WeightedSum& sum, bool wide, const double* uniforms, void* weights) {
  for (int i = 0; i < sum.terms + 2; ++i) {
    store_as(weights, real_type(wide), i, uniforms[sum.weights + i]);
  }
}

}  // namespace tessella::detail
