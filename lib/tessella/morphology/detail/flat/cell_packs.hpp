#pragma once
#include "tessella/morphology/detail/flat/key_words.hpp"

namespace tessella::detail {

/// 16 bytes of a row, as words. Unless a pack is `Whole`, it may begin at any cell.
template <class Key>
struct CellPacks {
  using Words = KeyWords<Key>;
  using Word = typename Words::Word;
  using Row = Pack<Word>;
  static constexpr int words = 16 / sizeof(Word);
  static constexpr int cells = 16 / sizeof(Key);

  template <bool Whole>
  TESSELLA_INLINE static Row load(const Key* first) {
    if constexpr (Whole) {
      return load_pack<words>(reinterpret_cast<const Word*>(first));
    } else {
      // Whole words around the cells. None of them lies beyond the word that holds the last cell.
      const int lane = lane_at(first);
      const auto* around = reinterpret_cast<const Word*>(first - lane);
      Word loaded[words + 1];
      TESSELLA_UNROLL
      for (int i = 0; i <= words; ++i) loaded[i] = i < words || lane > 0 ? load_constant(around + i) : 0;
      Row row;
      TESSELLA_UNROLL
      for (int i = 0; i < words; ++i) row[i] = Words::straddling(loaded[i], loaded[i + 1], lane);
      return row;
    }
  }

  template <bool Whole>
  TESSELLA_INLINE static void store(Key* first, const Row& row) {
    if constexpr (Whole) {
      store_pack(first, row);
    } else {
      // Whole words from the first aligned cell on, and single cells before and after them.
      const int head = (Words::lanes - lane_at(first)) % Words::lanes;
      auto* whole = reinterpret_cast<Word*>(first + head);
      TESSELLA_UNROLL
      for (int i = 0; i + 1 < words; ++i) whole[i] = Words::straddling(row[i], row[i + 1], head);
      if (head == 0) whole[words - 1] = row[words - 1];
      TESSELLA_UNROLL
      for (int lane = 0; lane < Words::lanes && head > 0; ++lane)
        first[lane < head ? lane : cells - Words::lanes + lane] =
            Words::lane_of(lane < head ? row[0] : row[words - 1], lane);
    }
  }

  /// `row` holds the results for the cells from `first` on.
  template <bool Whole>
  TESSELLA_INLINE static void subtract(const Subtraction& subtraction, const Key* first, Row& row) {
    const Row others = load<Whole>(first + subtraction.distance);
    TESSELLA_UNROLL
    for (int i = 0; i < words; ++i) {
      Word differences = 0;
      TESSELLA_UNROLL
      for (int lane = 0; lane < Words::lanes; ++lane)
        differences |= Words::in_lane(subtraction(Words::lane_of(row[i], lane), Words::lane_of(others[i], lane)), lane);
      row[i] = differences;
    }
  }

 private:
  TESSELLA_INLINE static int lane_at(const Key* cell) {
    return static_cast<int>(reinterpret_cast<std::uintptr_t>(cell) / sizeof(Key) % Words::lanes);
  }
};

/// Whether each row of the array has an aligned pack that begins at index `x`.
inline bool has_packs_at(const Array& array, Index x) {
  const Index cells = 16 / size_of(array.type);
  return array.stride[1] % cells == 0 && array.stride[0] % cells == 0 &&
         reinterpret_cast<std::uintptr_t>(array.address({array.box.begin[0], array.box.begin[1], x})) % 16 == 0;
}

}  // namespace tessella::detail
