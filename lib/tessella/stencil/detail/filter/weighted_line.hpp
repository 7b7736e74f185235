#pragma once

#include "tessella/core/detail/gpu/packs.hpp"
#include "tessella/core/detail/grid/edges.hpp"

// Weights along one axis, as a device applies them to cells in shared memory.

namespace tessella::detail {

/// Each staged cell that a thread reads serves this many weights.
inline constexpr int slide = 4;

template <class T>
struct WeightedLine {
  using Cell = T;
  using Staged = T;
  using Word = T;
  static constexpr int lanes = 1;
  static constexpr Index skipped = 0;

  AxisEdges edges;
  const T* weights;
  Index first;
  int length;

  TESSELLA_INLINE T staged(T value) const { return value; }
  TESSELLA_INLINE T outside(const T* cells, Index stride, Index at) const {
    const Ghost ghost = edges.ghost(at);
    return ghost(ghost.factor == 0 ? T{} : load_constant(cells + ghost.index * stride));
  }
  TESSELLA_INLINE T merged(T a, T /*b*/) const { return a; }
  TESSELLA_INLINE T cell(T value, int /*lane*/) const { return value; }

  template <int Step, int Cells>
  TESSELLA_INLINE void run(const T* words, T (&results)[Cells]) const {
    TESSELLA_UNROLL
    for (int i = 0; i < Cells; ++i) results[i] = 0;
    int tap = 0;
    for (; tap + slide <= length; tap += slide, words += slide * Step) {
      const Pack<T, slide> pack = *reinterpret_cast<const Pack<T, slide>*>(weights + tap);
      TESSELLA_UNROLL
      for (int i = 0; i < Cells + slide - 1; ++i) {
        const T value = words[i * Step];
        TESSELLA_UNROLL
        for (int n = 0; n < slide; ++n) {
          if (i >= n && i - n < Cells) results[i - n] = std::fma(pack[n], value, results[i - n]);
        }
      }
    }
    for (; tap < length; ++tap, words += Step) {
      const T weight = weights[tap];
      TESSELLA_UNROLL
      for (int i = 0; i < Cells; ++i) results[i] = std::fma(weight, words[i * Step], results[i]);
    }
  }
};

}  // namespace tessella::detail
