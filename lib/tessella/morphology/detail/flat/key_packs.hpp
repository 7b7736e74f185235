#pragma once
#include <Kokkos_Macros.hpp>

#include "tessella/morphology/detail/flat/cell_packs.hpp"

// What a device's flat kernels do with 16 bytes of keys at a time.
namespace tessella::detail {

template <class Key, class Word, int Count>
KOKKOS_FORCEINLINE_FUNCTION Pack<Word, Count> encoded(const KeyCode<Key>& code, Pack<Word, Count> cells) {
  TESSELLA_UNROLL
  for (int i = 0; i < Count; ++i) cells[i] = KeyWords<Key>::encode(code, cells[i]);
  return cells;
}

/// The greatest of some packs, lane by lane.
template <class Words>
struct PackPeak {
  using Keys = Pack<typename Words::Word>;
  static constexpr int words = 16 / sizeof(typename Words::Word);
  typename Words::Peak peaks[words];

  KOKKOS_FORCEINLINE_FUNCTION void raise(const Keys& one, const Keys& other) {
    TESSELLA_UNROLL
    for (int i = 0; i < words; ++i) peaks[i].raise(one[i], other[i]);
  }
  KOKKOS_FORCEINLINE_FUNCTION void raise(const Keys& keys) {
    TESSELLA_UNROLL
    for (int i = 0; i < words; ++i) peaks[i].raise(keys[i]);
  }
  KOKKOS_FORCEINLINE_FUNCTION Keys keys() const {
    Keys pack;
    TESSELLA_UNROLL
    for (int i = 0; i < words; ++i) pack[i] = peaks[i].keys();
    return pack;
  }
};

/// Result i is the greatest of `fetch(i)` to `fetch(i + length - 1)`, for a length of at least `Group`. The windows of
/// so many neighbours are a suffix of their own keys, a part that all share, and a prefix of the keys behind that (van
/// Herk 1992).
template <class Peak, int Group, class Keys, int Count, class Fetch>
KOKKOS_FORCEINLINE_FUNCTION void running_maxima(const Fetch& fetch, int length, Keys (&results)[Count]) {
  TESSELLA_UNROLL
  for (int begin = 0; begin < Count; begin += Group) {
    const int count = lesser(Group, Count - begin);
    TESSELLA_UNROLL
    for (int i = 0; i < Group; ++i) {
      if (i < count) results[begin + i] = fetch(begin + i);
    }
    Peak peak;
    TESSELLA_NO_UNROLL
    for (int i = count; i < length; i += 4) {
      const auto shared = [&](int next) { return fetch(begin + lesser(i + next, length - 1)); };
      const Keys four[] = {shared(0), shared(1), shared(2), shared(3)};
      peak.raise(four[0], four[1]);
      peak.raise(four[2], four[3]);
    }
    Peak suffix = peak;
    TESSELLA_UNROLL
    for (int i = Group - 1; i >= 0; --i) {
      if (i >= count) continue;
      suffix.raise(results[begin + i]);
      results[begin + i] = suffix.keys();
    }
    TESSELLA_UNROLL
    for (int i = 1; i < Group; ++i) {
      if (i >= count) continue;
      peak.raise(fetch(begin + length - 1 + i));
      Peak whole = peak;
      whole.raise(results[begin + i]);
      results[begin + i] = whole.keys();
    }
  }
}

/// The same for a length of at most 4.
template <class Peak, class Keys, int Count, class Fetch>
KOKKOS_FORCEINLINE_FUNCTION void short_maxima(const Fetch& fetch, int length, Keys (&results)[Count]) {
  TESSELLA_UNROLL
  for (int i = 0; i < Count; ++i) {
    Peak peak;
    peak.raise(fetch(i), fetch(i + lesser(1, length - 1)));
    peak.raise(fetch(i + lesser(2, length - 1)), fetch(i + length - 1));
    results[i] = peak.keys();
  }
}

/// Turns packs of keys into the output's cells.
template <class Key>
struct PackStore {
  using Words = KeyWords<Key>;
  using Packs = CellPacks<Key>;

  KeyCode<Key> code;
  Array out;
  Subtraction subtraction;

  /// Stores at most `room` cells.
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Key* first, typename Packs::Row row, int room) const {
    TESSELLA_UNROLL
    for (int i = 0; i < Packs::words; ++i) row[i] = Words::decode(code, row[i]);
    if (room >= Packs::cells) {
      if (subtraction) Packs::template subtract<false>(subtraction, first, row);
      if (reinterpret_cast<std::uintptr_t>(first) % 16 == 0) return Packs::template store<true>(first, row);
      return Packs::template store<false>(first, row);
    }
    TESSELLA_UNROLL
    for (int i = 0; i < Packs::words; ++i) {
      TESSELLA_NO_UNROLL
      for (int lane = 0; lane < lesser(Words::lanes, room - i * Words::lanes); ++lane) {
        Key* const cell = first + i * Words::lanes + lane;
        const Key result = Words::lane_of(row[i], lane);
        *cell = subtraction ? subtraction(result, load_constant(cell + subtraction.distance)) : result;
      }
    }
  }
};

}  // namespace tessella::detail
