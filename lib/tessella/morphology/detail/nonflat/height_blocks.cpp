#include "tessella/morphology/detail/nonflat/height_blocks.hpp"

#include "tessella/core/detail/simd/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tessella/morphology/detail/nonflat/height_blocks.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessella::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class Lane>
using Vector = hn::Vec<hn::ScalableTag<Lane>>;

template <class V>
HWY_INLINE V add(V a, V b) {
  if constexpr (std::is_integral_v<hn::TFromV<V>>) {
    return hn::SaturatedAdd(a, b);
  } else {
    return hn::Add(a, b);
  }
}

template <int Size, class Lane>
HWY_INLINE void visit_groups(const HostChunk<Lane>& chunk, const Lane* staged, Index step,
                             Vector<Lane> (&best)[block_vectors]) {
  const hn::ScalableTag<Lane> d;
  for (const TapGroup<Lane>& group : chunk.groups[Size - 1]) {
    const Lane* cells = staged + group.offset;
    Vector<Lane> heights[Size];
    TESSELLA_UNROLL
    for (int tap = 0; tap < Size; ++tap) heights[tap] = hn::Set(d, group.heights[tap]);
    TESSELLA_UNROLL
    for (int i = 0; i < block_vectors + Size - 1; ++i) {
      const auto lanes = hn::LoadU(d, cells + i * step);
      TESSELLA_UNROLL
      for (int tap = 0; tap < Size; ++tap) {
        if (i >= tap && i - tap < block_vectors) best[i - tap] = hn::Max(best[i - tap], add(lanes, heights[tap]));
      }
    }
  }
}

/// Returns whether the bound ended the chunk.
template <class Lane>
HWY_INLINE bool prune(const BlockWork<Lane>& work, Index step, Vector<Lane> (&best)[block_vectors]) {
  const hn::ScalableTag<Lane> d;
  const HostChunk<Lane>& chunk = *work.chunk;
  const auto batches = static_cast<int>(chunk.bounds.size()) - 1;
  const int probe = work.probes ? chunk.probe : 0;
  const auto top = hn::Set(d, work.top);
  const auto last_ceiling = add(top, hn::Set(d, chunk.bounds[batches]));
  const Tap<Lane>* tap = chunk.ranked.data();
  for (int batch = 0;; ++batch) {
    auto worst = best[0];
    TESSELLA_UNROLL
    for (int i = 1; i < block_vectors; ++i) worst = hn::Min(worst, best[i]);
    if (hn::AllFalse(d, hn::Lt(worst, add(top, hn::Set(d, chunk.bounds[batch]))))) return true;
    if (batch >= probe && !hn::AllFalse(d, hn::Lt(worst, last_ceiling))) return false;
    for (const Tap<Lane>* end = tap + batch_taps; tap != end; ++tap) {
      const auto height = hn::Set(d, tap->height);
      const Lane* cells = work.staged + tap->offset;
      TESSELLA_UNROLL
      for (int i = 0; i < block_vectors; ++i) best[i] = hn::Max(best[i], add(hn::LoadU(d, cells + i * step), height));
    }
  }
}

template <bool InRow, class Lane>
bool raise_vectors(const BlockWork<Lane>& work) {
  const hn::ScalableTag<Lane> d;
  const Index step = InRow ? static_cast<Index>(hn::Lanes(d)) : work.staged_step;
  Vector<Lane> best[block_vectors];
  TESSELLA_UNROLL
  for (int i = 0; i < block_vectors; ++i) best[i] = hn::LoadU(d, work.best + i * work.best_step);
  const bool dense = work.chunk->ranked.empty() || !prune(work, step, best);
  if (dense) {
    visit_groups<4>(*work.chunk, work.staged, step, best);
    visit_groups<3>(*work.chunk, work.staged, step, best);
    visit_groups<2>(*work.chunk, work.staged, step, best);
    visit_groups<1>(*work.chunk, work.staged, step, best);
  }
  TESSELLA_UNROLL
  for (int i = 0; i < block_vectors; ++i) hn::StoreU(best[i], d, work.best + i * work.best_step);
  return dense;
}

/// LaneCode::encode on vectors, from cell `i` on, as far as they go.
template <class D, class Lane, class Real>
HWY_INLINE Real encode_vectors(D d, const LaneCode<Real>& code, const Real* cells, Lane* lanes, Index& i, Index count,
                               unsigned& seen) {
  const auto width = static_cast<Index>(hn::Lanes(d));
  const auto sign = hn::Set(d, code.sign);
  const auto shift = hn::Set(d, code.shift);
  const auto mark = hn::Set(d, code.nan_mark);
  const auto towards_mark = hn::Set(d, code.nan_mark > 0 ? Real{1} : Real{-1});
  auto top = hn::Set(d, lowest<Real>);
  auto nans = hn::FirstN(d, 0);
  auto look_alikes = nans;
  for (; i + width <= count; i += width) {
    auto lane = hn::MulAdd(hn::LoadU(d, cells + i), sign, shift);
    if constexpr (std::is_integral_v<Lane>) {
      lane = hn::Max(lane, hn::Set(d, Real{lowest<Lane>}));
      const hn::Rebind<Lane, D> narrow;
      hn::StoreU(hn::DemoteTo(narrow, hn::ConvertTo(hn::Rebind<std::int32_t, D>(), lane)), narrow, lanes + i);
    } else {
      const auto nan = hn::IsNaN(lane);
      nans = hn::Or(nans, nan);
      look_alikes = hn::Or(look_alikes, hn::Ge(hn::Mul(lane, towards_mark), hn::Set(d, LaneCode<Real>::huge)));
      lane = hn::IfThenElse(nan, mark, lane);
      hn::StoreU(lane, d, lanes + i);
    }
    top = hn::Max(top, lane);
  }
  if (!hn::AllFalse(d, nans)) seen |= LaneCode<Real>::nan;
  if (!hn::AllFalse(d, look_alikes)) seen |= LaneCode<Real>::look_alike;
  return hn::GetLane(hn::MaxOfLanes(d, top));
}

template <class Lane, class Real = RealOf<Lane>>
Lane encode(const LaneCode<Real>& code, const Real* cells, Lane* lanes, Index count, unsigned& seen) {
  Index i = 0;
  Real top = encode_vectors(hn::ScalableTag<Real>(), code, cells, lanes, i, count, seen);
  for (; i < count; ++i) {
    lanes[i] = static_cast<Lane>(greater<Real>(code.encode(cells[i], seen), lowest<Lane>));
    top = greater<Real>(top, lanes[i]);
  }
  return static_cast<Lane>(top);
}

template <class Lane, class Real = RealOf<Lane>>
void decode(LaneCode<Real> code, const Lane* HWY_RESTRICT lanes, Real* HWY_RESTRICT cells, Index count, Real floor) {
  for (Index i = 0; i < count; ++i) cells[i] = greater(code.decode(lanes[i]), floor);
}

template <class Lane>
bool raise_block(const BlockWork<Lane>& work) {
  return work.staged_step == 0 ? raise_vectors<true>(work) : raise_vectors<false>(work);
}

// Highway dispatches plain functions only, so these hand out the templates' addresses.
template <class Lane>
void fill_table(void* table) {
  *static_cast<HeightLoops<Lane>*>(table) = {static_cast<Index>(hn::Lanes(hn::ScalableTag<Lane>())), &raise_block<Lane>,
                                             &encode<Lane>, &decode<Lane>};
}

void fill_height_loops(Type lane, void* table) {
  if (lane == Type::int16) return fill_table<std::int16_t>(table);
  (lane == Type::float32 ? fill_table<float> : fill_table<double>)(table);
}

}  // namespace tessella::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessella::detail {

HWY_EXPORT(fill_height_loops);

template <class Lane>
HeightLoops<Lane> height_loops() {
  HeightLoops<Lane> loops{};
  HWY_DYNAMIC_DISPATCH(fill_height_loops)(type_of<Lane>(), &loops);
  return loops;
}

template HeightLoops<std::int16_t> height_loops();
template HeightLoops<float> height_loops();
template HeightLoops<double> height_loops();

}  // namespace tessella::detail
#endif
