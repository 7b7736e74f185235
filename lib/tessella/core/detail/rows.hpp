#pragma once

#include <algorithm>
#include <cstring>
#include <string>

#include "tessella/core/detail/edges.hpp"

// Rows on the host: vector loops that read and write cells of any type.
namespace tessella::detail {

/// Converts `count` cells. Strides count cells, and may be 0 for the source.
void convert_row(const void* from, Type from_type, Index from_stride, void* to, Type to_type, Index to_stride, Index count);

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
  for (Index line = 0; line < bytes; line += 64) __builtin_prefetch(static_cast<const char*>(begin) + line, 0, 2);
}

/// The part of [begin, end) on an axis that needs no boundary.
inline std::pair<Index, Index> inside_part(const AxisEdges& axis, Index begin, Index end) {
  const Index low = axis.low == Rule::exists ? begin : std::clamp<Index>(0, begin, end);
  return {low, axis.high == Rule::exists ? end : std::clamp(axis.length, low, end)};
}

/// Fills `row` with `count` cells from `first` on, inside the grid or not. `load(first, count, row)` reads cells inside.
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
