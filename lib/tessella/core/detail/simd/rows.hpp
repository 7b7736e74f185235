#pragma once

#include <algorithm>
#include <cstring>
#include <string>

#include "tessella/core/detail/grid/edges.hpp"

// Rows on the host: vector loops that read and write cells of any type.
namespace tessella::detail {

/// Converts `count` cells. Strides count cells, and may be 0 for the source.
void convert_row(const void* from, Type from_type, Index from_stride, void* to, Type to_type, Index to_stride,
                 Index count);

/// Rows of fewer bytes cost more to find than to compute, so kernels take many of them at once.
inline constexpr Index short_row_bytes = 512;
/// Copies such rows. Pitches count bytes.
void copy_short_rows(const void* from, Index from_pitch, void* to, Index to_pitch, Index bytes, Index rows);

/// Copies bytes past the caches. `finish_streaming` must follow before another thread reads them.
void stream_bytes(void* to, const void* from, std::size_t bytes);
void finish_streaming();

/// The instruction set that the vector loops use on this processor.
std::string vector_target();

template <class T>
void load_row(const Array& array, const Index3& first, Index count, T* row) {
  convert_row(array.address(first), array.type, array.stride[2], row, type_of<T>(), 1, count);
}

template <class T>
void store_row(const Array& array, const Index3& first, Index count, const T* row) {
  convert_row(row, type_of<T>(), 1, array.address(first), array.type, array.stride[2], count);
}

/// Starts to fetch memory that a later row will need, so that the wait overlaps this row's work.
inline void prefetch_bytes(const void* begin, Index bytes) {
  for (Index line = 0; line < bytes; line += 64) {
    __builtin_prefetch(static_cast<const char*>(begin) + line, 0, 2);
    asm volatile("");  // or GCC finds that this function has no effect, and drops its calls
  }
}

/// Fetches the rows that a kernel will read next, a few cache lines at a time between its arithmetic.
class Lookahead {
 public:
  Lookahead() = default;
  /// The cells lie in one plane, and may reach beyond the array.
  Lookahead(const Array& array, const Box3& wanted) : stride_(array.stride[1] * size_of(array.type)) {
    const Box3 cells = intersection(wanted, array.box);
    if (cells.empty()) return;
    row_ = array.address(cells.begin);
    bytes_ = cells.extent(2) * size_of(array.type);
    rows_ = cells.extent(1);
  }

  __attribute__((always_inline)) void fetch(int lines) {
    if (rows_ == 0) return;
    for (int line = 0; line < lines; ++line, done_ += 64) __builtin_prefetch(row_ + done_, 0, 2);
    if (done_ < bytes_) return;
    done_ = 0;
    if (--rows_ > 0) row_ += stride_;
  }

 private:
  const std::byte* row_ = nullptr;
  Index stride_ = 0;
  Index bytes_ = 0;
  Index rows_ = 0;
  Index done_ = 0;
};

/// The part of [begin, end) on an axis that needs no boundary.
inline std::pair<Index, Index> inside_part(const AxisEdges& axis, Index begin, Index end) {
  const Index low = std::clamp<Index>(0, begin, end);
  return {low, std::clamp(axis.length, low, end)};
}

/// Fills `row` with `count` cells from `first` on, inside the grid or not. `load(first, count, row)` reads cells
/// inside.
template <class T, class Load>
void gather_row(const Surround<T>& surround, const Index3& first, Index count, T* row, const Load& load) {
  const Edges& edges = surround.edges;
  const Folded z = edges.axes[0].fold(first[0]);
  const Folded y = edges.axes[1].fold(first[1]);
  const Index begin = first[2];
  const auto [low, high] = inside_part(edges.axes[2], begin, begin + count);
  const int row_face = edges.deciding_face(z, y, {0, -1});
  if (row_face >= 0) {
    std::fill(row + (low - begin), row + (high - begin), surround.outside[row_face]);
  } else if (low < high) {
    load(Index3{z.index, y.index, low}, high - low, row + (low - begin));
  }
  const auto outside = [&, low = low, high = high](Index from, Index to) {
    if (to - from > 2 && row_face < 0 && from > -edges.axes[2].length && to < 2 * edges.axes[2].length) {
      // One image of the row serves all these cells.
      const Folded x = edges.axes[2].fold(from);
      const Index step = edges.axes[2].fold(from + 1).index - x.index;
      const Index last = x.index + step * (to - from - 1);
      T* const cells = row + (from - begin);
      if (x.side >= 0) return std::fill(cells, cells + (to - from), surround.outside[4 + x.side]);
      if (step == 1) return load(Index3{z.index, y.index, x.index}, to - from, cells);
      if (last >= low && x.index < high) {
        if (step == 0) return std::fill(cells, cells + (to - from), row[last - begin]);
        std::reverse_copy(row + (last - begin), row + (x.index + 1 - begin), cells);
        return;
      }
    }
    for (Index at = from; at < to; ++at) {
      const Folded x = edges.axes[2].fold(at);
      if (row_face >= 0 || x.side >= 0) {
        row[at - begin] = surround.outside[edges.deciding_face(z, y, x)];
      } else if (x.index >= low && x.index < high) {
        row[at - begin] = row[x.index - begin];
      } else {
        load(Index3{z.index, y.index, x.index}, 1, row + (at - begin));
      }
    }
  };
  outside(begin, low);
  outside(high, begin + count);
}

}  // namespace tessella::detail
