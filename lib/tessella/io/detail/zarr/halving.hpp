#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "tessella/core/detail/array/array.hpp"

namespace tessella::detail::zarr {

/// The mean of floats, without NaN. Integers may be labels, so they get their lower median, which is one of them.
template <class T>
T one_for(std::span<T> cells) {
  if constexpr (std::is_floating_point_v<T>) {
    const auto end = std::remove_if(cells.begin(), cells.end(), is_nan<T>);
    return static_cast<T>(std::accumulate(cells.begin(), end, 0.0L) / static_cast<long double>(end - cells.begin()));
  } else {
    std::nth_element(cells.begin(), cells.begin() + (cells.size() - 1) / 2, cells.end());
    return cells[(cells.size() - 1) / 2];
  }
}

/// The cells of a level of that shape which lie under a box of the next.
inline Box3 cells_under(const Box3& box, const Index3& shape) {
  return intersection({box.begin + box.begin, box.end + box.end}, Box3{{}, shape});
}

/// A part of a pyramid's next level, from the cells under it.
inline void halve(const Array& fine, const Array& coarse) {
  visit_type(fine.type, [&]<class T>(T) {
    each_cell(coarse.box, [&](const Index3& cell) {
      std::array<T, 8> under{};
      std::size_t count = 0;
      each_cell(cells_under(shifted(no_reach, cell), fine.box.end),
                [&](const Index3& each) { under[count++] = *fine.at<T>(each); });
      *coarse.at<T>(cell) = one_for(std::span<T>(under.data(), count));
    });
  });
}

}  // namespace tessella::detail::zarr
