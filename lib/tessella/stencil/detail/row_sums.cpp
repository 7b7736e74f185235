#include "tessella/stencil/detail/row_sums.hpp"

#include "tessella/core/detail/rows.hpp"
#include "tessella/core/detail/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tessella/stencil/detail/row_sums.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessella::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Takes `Ways` vectors at a time from cell `i` on, as far as they go before `end`.
template <int Ways, bool Streams, class D>
HWY_INLINE bool sum_vectors(D d, const RowSum& row, Index& i, Index end) {
  using T = hn::TFromD<D>;
  const auto lanes = static_cast<Index>(hn::Lanes(d));
  const auto* weights = static_cast<const T*>(row.weights);
  const void* const* terms = row.terms;
  const WeightedSum sum = row.sum;
  T* result = static_cast<T*>(row.result);
  auto poison = hn::Zero(d);  // turns NaN once it meets a result that is not finite
  for (; i + Ways * lanes <= end; i += Ways * lanes) {
    decltype(hn::Zero(d)) sums[Ways];
    TESSELLA_UNROLL
    for (int way = 0; way < Ways; ++way) sums[way] = hn::Zero(d);
    if (row.upcoming != nullptr) prefetch_bytes(static_cast<const T*>(row.upcoming) + i, Ways * lanes * sizeof(T));
    int term = 0;
    TESSELLA_UNROLL
    for (int part = 0; part < 2; ++part) {
      for (const int last = part == 0 ? sum.inner : sum.terms; term < last; ++term) {
        const auto weight = hn::Set(d, weights[term]);
        const T* cells = static_cast<const T*>(terms[term]) + i;
        TESSELLA_UNROLL
        for (int way = 0; way < Ways; ++way)
          sums[way] = hn::MulAdd(weight, hn::LoadU(d, cells + way * lanes), sums[way]);
      }
      const auto last = hn::Set(d, weights[sum.terms + part]);
      TESSELLA_UNROLL
      for (int way = 0; way < Ways; ++way) sums[way] = part == 0 ? hn::Mul(sums[way], last) : hn::Add(sums[way], last);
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
  return hn::AllFalse(d, hn::IsNaN(poison));
}

/// Sums the cells from `i` to `end` through the cache. A short rest is covered by a vector that overlaps its
/// neighbours.
template <class T>
bool sum_cached(const RowSum& row, Index i, Index end) {
  const hn::ScalableTag<T> d;
  const auto lanes = static_cast<Index>(hn::Lanes(d));
  if (end - i < lanes) return sum_vectors<1, false>(hn::CappedTag<T, 1>(), row, i, end);
  bool finite = sum_vectors<8, false>(d, row, i, end);
  finite &= sum_vectors<1, false>(d, row, i, end);
  if (i < end) {
    i = end - lanes;
    finite &= sum_vectors<1, false>(d, row, i, end);
  }
  return finite;
}

template <class T>
bool sum_cells(const RowSum& row) {
  constexpr Index line = 64 / sizeof(T);
  if (!row.streams || row.count < 8 * line) return sum_cached<T>(row, 0, row.count);
  const Index head =
      (line - static_cast<Index>(reinterpret_cast<std::uintptr_t>(row.result) / sizeof(T)) % line) % line;
  const Index end = head + (row.count - head) / line * line;
  bool finite = head == 0 || sum_cached<T>(row, 0, head);
  Index i = head;
  finite &= sum_vectors<8, true>(hn::ScalableTag<T>(), row, i, end);
  finite &= sum_vectors<1, true>(hn::ScalableTag<T>(), row, i, end);
  return (end == row.count || sum_cached<T>(row, end, row.count)) && finite;
}

bool sum_any(const RowSum& row) { return row.wide ? sum_cells<double>(row) : sum_cells<float>(row); }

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

bool sum_row(const RowSum& row) { return HWY_DYNAMIC_DISPATCH(sum_any)(row); }
bool all_finite(const void* row, bool wide, Index count) { return HWY_DYNAMIC_DISPATCH(finite_any)(row, wide, count); }

}  // namespace tessella::detail
#endif
