#include "tessella/stencil/detail/linear/row_sums.hpp"

#include <algorithm>
#include <utility>

#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/core/detail/simd/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tessella/stencil/detail/linear/row_sums.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessella::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// One row of a RowSum, in local copies that no store can alias.
template <class T>
struct Summer {
  const T* weights;
  const void* const* terms;
  WeightedSum sum;
  T* result;
  Index offset;  ///< of the terms
  const T* upcoming;
  Lookahead ahead;
  int lines;

  /// Takes `Ways` vectors at a time from cell `i` on, as far as they go before `end`. `poison` turns NaN once it meets
  /// a result that is not finite.
  template <int Ways, bool Streams, class D>
  HWY_INLINE void take(D d, Index& i, Index end, hn::Vec<D>& poison) {
    const auto lanes = static_cast<Index>(hn::Lanes(d));
    for (; i + Ways * lanes <= end; i += Ways * lanes) {
      hn::Vec<D> sums[Ways];
      TESSELLA_UNROLL
      for (int way = 0; way < Ways; ++way) sums[way] = hn::Zero(d);
      if (upcoming != nullptr) prefetch_bytes(upcoming + i, Ways * lanes * sizeof(T));
      if (Ways > 1) ahead.fetch(lines);
      int term = 0;
      TESSELLA_UNROLL
      for (int part = 0; part < 2; ++part) {
        for (const int last = part == 0 ? sum.inner : sum.terms; term < last; ++term) {
          const auto weight = hn::Set(d, weights[term]);
          const T* cells = static_cast<const T*>(terms[term]) + (offset + i);
          asm("" : "+r"(cells));  // or GCC spends a register on each way's distance
          TESSELLA_UNROLL
          for (int way = 0; way < Ways; ++way)
            sums[way] = hn::MulAdd(weight, hn::LoadU(d, cells + way * lanes), sums[way]);
        }
        const auto last = hn::Set(d, weights[sum.terms + part]);
        TESSELLA_UNROLL
        for (int way = 0; way < Ways; ++way)
          sums[way] = part == 0 ? hn::Mul(sums[way], last) : hn::Add(sums[way], last);
      }
      auto zeros = hn::Zero(d);
      TESSELLA_UNROLL
      for (int way = 0; way < Ways; ++way) {
        zeros = hn::Or(zeros, hn::Sub(sums[way], sums[way]));
        if constexpr (Streams) {
          hn::Stream(sums[way], d, result + i + way * lanes);
        } else {
          hn::StoreU(sums[way], d, result + i + way * lanes);
        }
      }
      poison = hn::Or(poison, zeros);
    }
  }
};

template <class T>
bool sum_cells(const RowSum& row, const RowRun& run) {
  constexpr Index line = 64 / sizeof(T);
  const hn::ScalableTag<T> d;
  const hn::CappedTag<T, 1> one;
  const auto lanes = static_cast<Index>(hn::Lanes(d));
  const Index count = row.count;
  const bool streams = row.streams && count >= 8 * line;
  Summer<T> summer{static_cast<const T*>(row.weights),  row.terms, row.sum,  static_cast<T*>(row.result), 0,
                   static_cast<const T*>(row.upcoming), run.ahead, run.lines};
  auto poison = hn::Zero(d);
  auto single_poison = hn::Zero(one);
  for (Index left = run.rows; left > 0; --left, summer.offset += run.term_pitch, summer.result += run.result_pitch) {
    Index i = 0;
    if (count < lanes) {
      summer.template take<1, false>(one, i, count, single_poison);
      continue;
    }
    const Index head =
        (line - static_cast<Index>(reinterpret_cast<std::uintptr_t>(summer.result) / sizeof(T)) % line) % line;
    // Whole cache lines are streamed, and the cells before and after them go through a buffer.
    if (streams) {
      const Index end = head + (count - head) / line * line;
      if (head > 0) {
        alignas(64) T cells[line];
        T* const result = std::exchange(summer.result, cells);
        summer.template take<1, false>(d, i, line, poison);
        std::copy_n(cells, head, summer.result = result);
      }
      summer.template take<8, true>(d, i = head, end, poison);
      summer.template take<1, true>(d, i, end, poison);
      if (end < count) {
        alignas(64) T cells[line];
        T* const result = std::exchange(summer.result, cells);
        summer.offset += count - line;
        summer.template take<1, false>(d, i = 0, line, poison);
        summer.offset -= count - line;
        std::copy(cells + line - (count - end), cells + line, (summer.result = result) + end);
      }
      continue;
    }
    // Vectors that overlap their neighbours cover the ends.
    if (head > 0 && count >= 8 * line) {
      summer.template take<1, false>(d, i, round_up(head, lanes), poison);
      i = head;
    }
    summer.template take<8, false>(d, i, count, poison);
    summer.template take<4, false>(d, i, count, poison);
    summer.template take<1, false>(d, i, count, poison);
    if (i < count) summer.template take<1, false>(d, i = count - lanes, count, poison);
  }
  run.ahead = summer.ahead;
  return hn::AllFalse(d, hn::IsNaN(poison)) && hn::AllFalse(one, hn::IsNaN(single_poison));
}

bool sum_any(const RowSum& row, const RowRun& run) {
  return row.wide ? sum_cells<double>(row, run) : sum_cells<float>(row, run);
}

template <class T>
bool finite_cells(const T* cells, Index count) {
  unsigned bad = 0;
  for (Index i = 0; i < count; ++i) bad |= std::abs(cells[i]) < highest<T> ? 0U : 1U;
  return bad == 0;
}

bool finite_any(const void* row, bool wide, Index count) {
  return wide ? finite_cells(static_cast<const double*>(row), count)
              : finite_cells(static_cast<const float*>(row), count);
}

}  // namespace tessella::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessella::detail {

HWY_EXPORT(sum_any);
HWY_EXPORT(finite_any);

bool sum_rows(const RowSum& first, const RowRun& run) { return HWY_DYNAMIC_DISPATCH(sum_any)(first, run); }
bool sum_row(const RowSum& row) {
  Lookahead none;
  return sum_rows(row, {1, 0, 0, none, 0});
}
bool all_finite(const void* row, bool wide, Index count) { return HWY_DYNAMIC_DISPATCH(finite_any)(row, wide, count); }

}  // namespace tessella::detail
#endif
