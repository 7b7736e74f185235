#include "tessella/core/detail/simd/vector_targets.hpp"
#include "tessella/morphology/detail/flat/chord_program.hpp"
#include "tessella/morphology/detail/flat/plane_ring.hpp"
#include "tessella/morphology/detail/rank/rank.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tessella/morphology/detail/rank/bit_selection.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

// Finds the result a bit at a time, for vectors of cells: it is the greatest key that at most `rank` keys lie below.
HWY_BEFORE_NAMESPACE();
namespace tessella::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr int ways = 4;

template <class Key>
using Tag = hn::ScalableTag<Key>;
template <class Key>
using Keys = hn::Vec<Tag<Key>>;

/// For no more rows than a Key can count.
template <class Key>
HWY_INLINE void count_below(const Keys<Key> (&trials)[ways], const KeyRows<Key>& rows, Keys<Key> (&below)[ways]) {
  const Tag<Key> d;
  TESSELLA_UNROLL
  for (int way = 0; way < ways; ++way) below[way] = hn::Zero(d);
  for (const Key* row : rows.rows) {
    TESSELLA_UNROLL
    for (int way = 0; way < ways; ++way) {
      const auto is_below = hn::Lt(hn::LoadU(d, row + rows.offset + way * hn::Lanes(d)), trials[way]);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
      below[way] = hn::IfThenElse(is_below, hn::Add(below[way], hn::Set(d, Key{1})), below[way]);
#else
      below[way] = hn::Sub(below[way], hn::VecFromMask(d, is_below));
#endif
    }
  }
}

/// Keeps each trial that at most `rank` keys lie below.
template <class Key>
HWY_INLINE void try_keys(const Keys<Key> (&trials)[ways], const KeyRows<Key>& rows, Index rank,
                         Keys<Key> (&found)[ways]) {
  const Tag<Key> d;
  Keys<Key> below[ways];
  if (sizeof(Key) > 1 || rows.rows.size() <= 255) {
    count_below<Key>(trials, rows, below);
    TESSELLA_UNROLL
    for (int way = 0; way < ways; ++way)
      found[way] = hn::IfThenElse(hn::Lt(hn::Set(d, static_cast<Key>(rank)), below[way]), found[way], trials[way]);
    return;
  }
  constexpr std::size_t lanes = hn::MaxLanes(d);
  std::uint16_t totals[ways * lanes]{};
  Key bytes[ways * lanes];
  for (std::size_t first = 0; first < rows.rows.size(); first += 255) {
    count_below<Key>(
        trials, {rows.rows.subspan(first, lesser<std::size_t>(255, rows.rows.size() - first)), rows.offset}, below);
    for (int way = 0; way < ways; ++way) hn::StoreU(below[way], d, bytes + way * lanes);
    for (std::size_t i = 0; i < ways * lanes; ++i) totals[i] += static_cast<std::uint16_t>(bytes[i]);
  }
  for (std::size_t i = 0; i < ways * lanes; ++i) bytes[i] = totals[i] > static_cast<std::uint16_t>(rank) ? 1 : 0;
  for (int way = 0; way < ways; ++way)
    found[way] = hn::IfThenElse(hn::Eq(hn::LoadU(d, bytes + way * lanes), hn::Zero(d)), trials[way], found[way]);
}

template <class Key>
HWY_INLINE void let_nans_win(const KeyCode<Key>& code, const KeyRows<Key>& rows, Keys<Key> (&found)[ways]) {
  const Tag<Key> d;
  for (int way = 0; way < ways; ++way) {
    auto peak = hn::Zero(d);
    for (const Key* row : rows.rows) peak = hn::Max(peak, hn::LoadU(d, row + rows.offset + way * hn::Lanes(d)));
    found[way] = hn::IfThenElse(hn::Lt(hn::Set(d, code.last_number()), peak), peak, found[way]);
  }
}

template <class Key>
void select(KeyCode<Key> code, int bits, Index rank, KeyRows<Key> rows, Key* to, Index count) {
  const Tag<Key> d;
  const auto stride = ways * static_cast<Index>(hn::Lanes(d));
  for (Index i = 0; i < count; i += stride, rows.offset += stride) {
    Keys<Key> found[ways];
    for (int way = 0; way < ways; ++way) found[way] = hn::Zero(d);
    for (int bit = bits - 1; bit >= 0; --bit) {
      Keys<Key> trials[ways];
      TESSELLA_UNROLL
      for (int way = 0; way < ways; ++way)
        trials[way] = hn::Or(found[way], hn::Set(d, static_cast<Key>(Key{1} << bit)));
      try_keys<Key>(trials, rows, rank, found);
    }
    if (code.magnitude != 0) let_nans_win(code, rows, found);
    for (int way = 0; way < ways; ++way) hn::StoreU(found[way], d, to + i + way * hn::Lanes(d));
  }
}

// Highway dispatches plain functions only, so this hands out the templates' addresses.
void find_select(int bytes, void* function) {
  visit_size(bytes, [function]<class Key>(Key) { *static_cast<decltype(&select<Key>)*>(function) = &select<Key>; });
}

}  // namespace tessella::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessella::detail {

HWY_EXPORT(find_select);

namespace {

template <class Key>
class BitSelection final : public UnaryOperation {
 public:
  explicit BitSelection(const Pass& pass)
      : ring_(pass, {key_pass<Key>(pass, pass.in_type, false), pass.in_type},
              members_of(pass.window.in_order(pass.order)), 1),
        bits_(key_bits(pass.in_type)),
        rank_(rank_among(pass.window.count(), pass.percentile)) {
    HWY_DYNAMIC_DISPATCH(find_select)(sizeof(Key), &select_);
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    ring_.run("tessella::morphology::bit_selection", in, out, workspace,
              [&](Key* results, KeyRows<Key> members, Index count, Lookahead& /*ahead*/) {
                select_(ring_.stream().pass.code, bits_, rank_, members, results, count);
              });
  }
  std::string algorithm() const override { return bit_selection_name; }
  std::size_t workspace_bytes() const override { return ring_.workspace_bytes(); }

 private:
  PlaneRing<Key> ring_;
  int bits_;
  Index rank_;
  void (*select_)(KeyCode<Key>, int, Index, KeyRows<Key>, Key*, Index) = nullptr;
};

}  // namespace

OperationPtr plan_bit_selection(const Pass& pass) {
  if constexpr (has_device) {
    if (pass.space.on_device()) return plan_bit_selection_on_device(pass);
  }
  return visit_size(size_of(pass.in_type),
                    [&]<class Key>(Key) -> OperationPtr { return std::make_shared<BitSelection<Key>>(pass); });
}

}  // namespace tessella::detail
#endif
