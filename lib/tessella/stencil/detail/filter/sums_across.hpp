#pragma once

#include "tessella/core/detail/simd/rows.hpp"

namespace tessella::detail {

inline constexpr int rows_at_once = 4;

/// Weighted sums across rows, for neighbouring results at once, so that each load serves several. They round as
/// `sum_row` does: result j is the sum of weight k times row j + k, in the order of k.
struct SumsAcross {
  bool wide;
  int length;  ///< of the weights; at least `rows_at_once` - 1
  const void* weights;
  const void* const* rows;
  void* results[rows_at_once];
  Index count;  ///< whole cache lines, in cells
};

void sum_across(const SumsAcross& sums, Lookahead& ahead);

}  // namespace tessella::detail
