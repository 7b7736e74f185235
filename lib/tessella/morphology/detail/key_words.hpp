#pragma once
#include "tessella/core/detail/packs.hpp"
#include "tessella/morphology/detail/keys.hpp"

// A device works on words of 32 bits or more. Narrow keys share a word, as its lanes.
namespace tessella::detail {

template <class K, int Bits = 8 * sizeof(K)>
struct KeyWords {
  using Key = K;
  using Word = std::conditional_t<Bits == 64, std::uint64_t, std::uint32_t>;
  static constexpr int bits = Bits;
  static constexpr int lanes = 8 * sizeof(Word) / Bits;

  TESSELLA_INLINE static Key lane_of(Word word, int lane) {
    return static_cast<Key>(word >> lane * Bits & (Bits == 1 ? 1 : highest<Word>));
  }
  TESSELLA_INLINE static Word in_lane(Key key, int lane) { return Word{key} << lane * Bits; }

  /// The greatest of some words, lane by lane. There is no instruction for four bytes, but the one for two halves
  /// orders their upper bytes whatever the lower ones hold.
  struct Peak {
    Word upper = 0;
    Word lower = 0;

    TESSELLA_INLINE void raise(Word word) {
      if constexpr (Bits == 1) {
        upper |= word;
      } else if constexpr (Bits <= 16) {
        upper = max_uint16s(upper, word);
        if constexpr (Bits == 8) lower = max_uint16s(lower, word << 8);
      } else {
        upper = greater(upper, word);
      }
    }
    TESSELLA_INLINE Word word() const { return Bits == 8 ? upper_bytes(upper, lower) : upper; }
  };

  /// Joins the upper bytes of the halves of two words.
  TESSELLA_INLINE static Word upper_bytes(Word odd, Word even) {
    return (odd & 0xff00ff00U) | (even >> 8 & 0x00ff00ffU);
  }
};

using BitWords = KeyWords<std::uint8_t, 1>;

}  // namespace tessella::detail
