#pragma once

#include <cstdint>
#include <vector>

#include "tessella/core/detail/array/array.hpp"
#include "tessella/core/detail/exec/space.hpp"

// Reductions of packed arrays. A mask is null, or has a byte for each cell in the same order; 0 leaves the cell out.
namespace tessella::detail {

/// Everything that one pass can tell. Integers fill `whole_*` exactly; floats fill `sum`, `least` and `most`.
struct Statistics {
  Int128 whole_sum = 0;
  Int128 whole_least = highest<Int128>;
  Int128 whole_most = lowest<Int128>;
  double sum = 0;
  double squares = 0;  ///< NaN if, and only if, some cell is
  double least = highest<double>;
  double most = lowest<double>;
  Index cells = 0;
  Index non_zero = 0;

  TESSELLA_INLINE void merge(const Statistics& other) {
    whole_sum += other.whole_sum;
    whole_least = lesser(whole_least, other.whole_least);
    whole_most = greater(whole_most, other.whole_most);
    sum += other.sum;
    squares += other.squares;
    least = lesser(least, other.least);
    most = greater(most, other.most);
    cells += other.cells;
    non_zero += other.non_zero;
  }
  /// For so few integers that `sum`, `least` and `most` are exact.
  void set_wholes() {
    if (cells == 0) return;
    whole_sum = static_cast<Index>(sum);
    whole_least = static_cast<Index>(least);
    whole_most = static_cast<Index>(most);
  }
  bool has_nan() const { return is_nan(squares); }
  bool finite() const { return !has_nan() && least > lowest<double> && most < highest<double>; }
};

inline constexpr Index statistics_row_cells = 2048;
/// Of at most that many cells of the host, on this thread.
Statistics row_statistics(const void* cells, Type type, const bool* mask, Index count);

std::size_t statistics_workspace(const Space& space);
/// Waits for the result.
Statistics statistics(const Space& space, const Array& values, const bool* mask, std::byte* workspace);
Statistics statistics_on_device(const Space& space, const Array& values, const bool* mask, std::byte* workspace);

inline constexpr int statistics_teams_each = 4;

}  // namespace tessella::detail
