#include "tessella/morphology/detail/flat/key_loops.hpp"

#include "tessella/core/detail/simd/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tessella/morphology/detail/flat/key_loops.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessella::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class Key>
using Tag = hn::ScalableTag<Key>;
template <class Key>
using Keys = hn::Vec<Tag<Key>>;

constexpr int ways = 4;

template <class Key>
HWY_INLINE Keys<Key> ordered(const KeyCode<Key>& code, Keys<Key> bits) {
  const Tag<Key> d;
  if constexpr (sizeof(Key) < 4) {
    return bits;
  } else {
    const auto signs = hn::BroadcastSignBit(hn::BitCast(hn::RebindToSigned<Tag<Key>>(), bits));
    return hn::Xor(bits, hn::And(hn::BitCast(d, signs), hn::Set(d, code.magnitude)));
  }
}

template <class Key>
HWY_INLINE Keys<Key> encoded(const KeyCode<Key>& code, const Key* cells) {
  const Tag<Key> d;
  return hn::Add(hn::Xor(ordered(code, hn::LoadU(d, cells)), hn::Set(d, code.flip)), hn::Set(d, code.shift));
}

template <class Key>
void encode(KeyCode<Key> code, const Key* cells, Key* keys, Index count) {
  const Tag<Key> d;
  const auto lanes = static_cast<Index>(hn::Lanes(d));
  if (count < lanes) {
    std::memmove(keys, cells, count * sizeof(Key));
    for (Index i = 0; i < count; ++i) keys[i] = code.encode(keys[i]);
    return;
  }
  const auto last = encoded(code, cells + count - lanes);
  for (Index i = 0; i + lanes < count; i += lanes) hn::StoreU(encoded(code, cells + i), d, keys + i);
  hn::StoreU(last, d, keys + count - lanes);
}

template <class Key>
HWY_INLINE Keys<Key> decoded(const KeyCode<Key>& code, Keys<Key> keys) {
  const Tag<Key> d;
  return ordered(code, hn::Xor(hn::Sub(keys, hn::Set(d, code.shift)), hn::Set(d, code.flip)));
}

template <class Key>
void decode(KeyCode<Key> code, Key* keys, Index count) {
  const Tag<Key> d;
  for (Index i = 0; i < count; i += static_cast<Index>(hn::Lanes(d)))
    hn::StoreU(decoded(code, hn::LoadU(d, keys + i)), d, keys + i);
}

template <class Key>
HWY_INLINE void put(Keys<Key> cells, Key* to, bool streams) {
  streams ? hn::Stream(cells, Tag<Key>(), to) : hn::StoreU(cells, Tag<Key>(), to);
}

template <class Key>
void small_box(KeyCode<Key> code, SmallBoxRow<Key> given, Index count) {
  const Tag<Key> d;
  const SmallBoxRow<Key> row = given;  // no store can alias a local copy
  for (Index i = 0; i < count; i += static_cast<Index>(hn::Lanes(d))) {
    prefetch_bytes(row.upcoming + i, 1);
    auto peak =
        hn::Max(hn::LoadU(d, row.keys[0] + i), hn::Max(hn::LoadU(d, row.keys[1] + i), hn::LoadU(d, row.keys[2] + i)));
    hn::StoreU(peak, d, row.rows[0] + i);
    peak = hn::Max(peak, hn::Max(hn::LoadU(d, row.rows[1] + i), hn::LoadU(d, row.rows[2] + i)));
    hn::StoreU(peak, d, row.planes[0] + i);
    peak = hn::Max(peak, hn::Max(hn::LoadU(d, row.planes[1] + i), hn::LoadU(d, row.planes[2] + i)));
    put<Key>(decoded(code, peak), row.cells + i, row.streams);
  }
}

template <class Key>
void join(KeyCode<Key> code, Key* prefix, const Key* before, const Key* newest, const Key* suffix, Key* cells,
          bool streams, Index count, Lookahead& given) {
  const Tag<Key> d;
  Lookahead ahead = given;
  for (Index i = 0; i < count; i += static_cast<Index>(hn::Lanes(d))) {
    ahead.fetch(1);
    const auto peak = hn::Max(hn::LoadU(d, before + i), hn::LoadU(d, newest + i));
    hn::StoreU(peak, d, prefix + i);
    put<Key>(decoded(code, hn::Max(peak, hn::LoadU(d, suffix + i))), cells + i, streams);
  }
  given = ahead;
}

template <bool Bits, class Key>
HWY_INLINE void take_in(Keys<Key> (&peaks)[ways], const KeyRows<Key>& rows, Index i) {
  const Tag<Key> d;
  for (const Key* row : rows.rows) {
    TESSELLA_UNROLL
    for (int way = 0; way < ways; ++way) {
      const auto keys = hn::LoadU(d, row + rows.offset + i + way * hn::Lanes(d));
      peaks[way] = Bits ? hn::Or(peaks[way], keys) : hn::Max(peaks[way], keys);
    }
  }
}

template <bool Bits, class Key>
void combine(Key* to, KeyRows<Key> some, KeyRows<Key> more, Index count, Lookahead& given) {
  const Tag<Key> d;
  Lookahead ahead = given;
  for (Index i = 0; i < count; i += ways * static_cast<Index>(hn::Lanes(d))) {
    Keys<Key> peaks[ways];
    TESSELLA_UNROLL
    for (int way = 0; way < ways; ++way) peaks[way] = hn::Zero(d);
    ahead.fetch(2);
    take_in<Bits>(peaks, some, i);
    take_in<Bits>(peaks, more, i);
    TESSELLA_UNROLL
    for (int way = 0; way < ways; ++way) hn::StoreU(peaks[way], d, to + i + way * hn::Lanes(d));
  }
  given = ahead;
}

template <class Key>
void put_bit(const Key* keys, Key* words, Key mask, Index count) {
  const Tag<Key> d;
  const auto kept = hn::Set(d, mask == 1 ? Key{} : highest<Key>);
  for (Index i = 0; i < count; i += static_cast<Index>(hn::Lanes(d))) {
    const auto bits = hn::IfThenZeroElse(hn::Eq(hn::LoadU(d, keys + i), hn::Zero(d)), hn::Set(d, mask));
    hn::StoreU(hn::Or(hn::And(hn::LoadU(d, words + i), kept), bits), d, words + i);
  }
}

template <class Key>
void take_bit(const Key* words, Key* keys, Key mask, Index count) {
  const Tag<Key> d;
  for (Index i = 0; i < count; i += static_cast<Index>(hn::Lanes(d))) {
    hn::StoreU(hn::IfThenElseZero(hn::TestBit(hn::LoadU(d, words + i), hn::Set(d, mask)), hn::Set(d, Key{1})), d,
               keys + i);
  }
}

template <class Key>
void subtract(Subtraction subtraction, Key* results, const Key* others, Index count) {
  using Kind = Subtraction::Kind;
  const Key* a = subtraction.from_other ? others : results;
  const Key* b = subtraction.from_other ? results : others;
  const auto loop = [&](auto kind) {
    TESSELLA_INDEPENDENT
    for (Index i = 0; i < count; ++i) results[i] = subtraction.difference<kind.value>(a[i], b[i]);
  };
  if (subtraction.kind == Kind::without_sign) return loop(std::integral_constant<Kind, Kind::without_sign>());
  if (subtraction.kind == Kind::with_sign) return loop(std::integral_constant<Kind, Kind::with_sign>());
  if (subtraction.kind == Kind::dropping_sign) return loop(std::integral_constant<Kind, Kind::dropping_sign>());
  loop(std::integral_constant<Kind, Kind::real>());
}

// Highway dispatches plain functions only, so this hands out the templates' addresses.
template <class Key>
void fill_table(void* table) {
  *static_cast<KeyLoops<Key>*>(table) = {&encode<Key>,    &decode<Key>,   &combine<false, Key>,
                                         &small_box<Key>, &join<Key>,     &combine<true, Key>,
                                         &put_bit<Key>,   &take_bit<Key>, &subtract<Key>};
}

void fill_key_loops(int bytes, void* table) {
  visit_size(bytes, [table]<class Key>(Key) { fill_table<Key>(table); });
}

}  // namespace tessella::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessella::detail {

HWY_EXPORT(fill_key_loops);

template <class Key>
KeyLoops<Key> key_loops() {
  KeyLoops<Key> loops{};
  HWY_DYNAMIC_DISPATCH(fill_key_loops)(sizeof(Key), &loops);
  return loops;
}

template KeyLoops<std::uint8_t> key_loops();
template KeyLoops<std::uint16_t> key_loops();
template KeyLoops<std::uint32_t> key_loops();
template KeyLoops<std::uint64_t> key_loops();

}  // namespace tessella::detail
#endif
