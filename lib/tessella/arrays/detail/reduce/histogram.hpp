#pragma once

#include <vector>

#include "tessella/core/detail/array/array.hpp"
#include "tessella/core/detail/exec/space.hpp"

namespace tessella::detail {

/// Finds a value's bin among rising edges. The last bin holds its upper edge too.
struct Bins {
  const double* edges;
  int count;
  double low, high;
  double scale;  ///< bins per unit, were they even

  /// After the bins come those for values below the edges, above them, and NaN.
  static constexpr int outside = 3;
  TESSELLA_INLINE int all() const { return count + outside; }

  TESSELLA_INLINE int operator()(double value) const {
    if (!(value >= low && value <= high)) return count + (value < low ? 0 : (value > high ? 1 : 2));
    const int guess = lesser(static_cast<int>((value - low) * scale), count - 1);
    if (value >= edges[guess] && value < edges[guess + 1]) return guess;
    int first = 0;
    for (int last = count - 1; first < last;) {
      const int middle = (first + last + 1) / 2;
      if (value >= edges[middle]) {
        first = middle;
      } else {
        last = middle - 1;
      }
    }
    return first;
  }
};

std::size_t histogram_workspace(const Space& space, Index bins);

/// Adds the cells of a packed array to `counts`, which has the outside bins too. The mask is as for `statistics`. Waits
/// for the result.
void count_bins(const Space& space, const Array& values, const bool* mask, const std::vector<double>& edges,
                std::vector<Index>& counts, std::byte* workspace);
void count_bins_on_device(const Space& space, const Array& values, const bool* mask, const Bins& bins, Index* counts);

}  // namespace tessella::detail
