#include "tessella/stencil/detail/filter/sums_across.hpp"

#include "tessella/core/detail/simd/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tessella/stencil/detail/filter/sums_across.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessella::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Takes `Ways` vectors at a time from cell `i` on, as far as they go.
template <class T, int Ways>
HWY_INLINE void sum_vectors(const SumsAcross& work, Index& i, Lookahead& ahead) {
  const hn::ScalableTag<T> d;
  const auto lanes = static_cast<Index>(hn::Lanes(d));
  const auto* weights = static_cast<const T*>(work.weights);
  for (; i + Ways * lanes <= work.count; i += Ways * lanes) {
    hn::Vec<decltype(d)> sums[rows_at_once][Ways];
    TESSELLA_UNROLL
    for (int n = 0; n < rows_at_once * Ways; ++n) sums[n / Ways][n % Ways] = hn::Zero(d);
    const auto take = [&](int row, int first, int last) __attribute__((always_inline)) {
      TESSELLA_UNROLL
      for (int way = 0; way < Ways; ++way) {
        const auto cells = hn::LoadU(d, static_cast<const T*>(work.rows[row]) + i + way * lanes);
        TESSELLA_UNROLL
        for (int j = first; j <= last; ++j)
          sums[j][way] = hn::MulAdd(hn::Set(d, weights[row - j]), cells, sums[j][way]);
      }
    };
    for (int way = 0; way < Ways; ++way) ahead.fetch(3);
    TESSELLA_UNROLL
    for (int row = 0; row < rows_at_once - 1; ++row) take(row, 0, row);
    for (int row = rows_at_once - 1; row < work.length; ++row) take(row, 0, rows_at_once - 1);
    TESSELLA_UNROLL
    for (int j = 1; j < rows_at_once; ++j) take(work.length - 1 + j, j, rows_at_once - 1);
    TESSELLA_UNROLL
    for (int n = 0; n < rows_at_once * Ways; ++n)
      hn::StoreU(hn::Add(sums[n / Ways][n % Ways], hn::Zero(d)), d,
                 static_cast<T*>(work.results[n / Ways]) + i + n % Ways * lanes);
  }
}

template <class T>
void sum_typed(const SumsAcross work, Lookahead& given) {
  Lookahead ahead = given;
  Index i = 0;
  sum_vectors<T, HWY_MAX_BYTES == 64 ? 4 : 2>(work, i, ahead);
  sum_vectors<T, 1>(work, i, ahead);
  given = ahead;
}

void sum_any_across(const SumsAcross& work, Lookahead& ahead) {
  work.wide ? sum_typed<double>(work, ahead) : sum_typed<float>(work, ahead);
}

}  // namespace tessella::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessella::detail {

HWY_EXPORT(sum_any_across);

void sum_across(const SumsAcross& sums, Lookahead& ahead) { HWY_DYNAMIC_DISPATCH(sum_any_across)(sums, ahead); }

}  // namespace tessella::detail
#endif
