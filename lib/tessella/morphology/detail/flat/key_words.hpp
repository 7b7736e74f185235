#pragma once
#include "tessella/core/detail/gpu/packs.hpp"
#include "tessella/morphology/detail/flat/keys.hpp"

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

  TESSELLA_INLINE static Word in_all_lanes(Key key) { return key * (highest<Word> / lane_of(highest<Word>, 0)); }

  /// The word that begins at `lane` of `low`, from 0 to `lanes`, and goes on in `high`.
  TESSELLA_INLINE static Word straddling(Word low, Word high, int lane) {
    if constexpr (lanes == 1) {
      return lane == 0 ? low : high;
    } else {
      return static_cast<Word>((std::uint64_t{high} << 32 | low) >> lane * Bits);
    }
  }

  TESSELLA_INLINE static Word encode(const KeyCode<Key>& code, Word cells) {
    return lanes == 1 ? code.encode(static_cast<Key>(cells)) : cells ^ in_all_lanes(code.flip);
  }
  TESSELLA_INLINE static Word decode(const KeyCode<Key>& code, Word keys) {
    return lanes == 1 ? code.decode(static_cast<Key>(keys)) : keys ^ in_all_lanes(code.flip);
  }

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
    TESSELLA_INLINE void raise(Word one, Word other) {
      if constexpr (Bits == 8 || Bits == 16) {
        upper = max3_uint16s(upper, one, other);
        if constexpr (Bits == 8) lower = max3_uint16s(lower, one << 8, other << 8);
      } else {
        raise(one);
        raise(other);
      }
    }
    TESSELLA_INLINE Word keys() const { return Bits == 8 ? upper_bytes(upper, lower) : upper; }
  };

  TESSELLA_INLINE static Word greatest(Word a, Word b, Word c) {
    Peak peak{a, static_cast<Word>(a << 8)};
    peak.raise(b);
    peak.raise(c);
    return peak.keys();
  }

  /// Joins the upper bytes of the halves of two words.
  TESSELLA_INLINE static Word upper_bytes(Word odd, Word even) {
#ifdef __CUDA_ARCH__
    return __byte_perm(odd, even, 0x3715);
#else
    return (odd & 0xff00ff00U) | (even >> 8 & 0x00ff00ffU);
#endif
  }
};

using BitWords = KeyWords<std::uint8_t, 1>;

/// Four bools as the lowest bits of a word, and back.
TESSELLA_INLINE std::uint32_t bits_of_bools(std::uint32_t bools) { return bools * 0x01020408U >> 24; }
TESSELLA_INLINE std::uint32_t bools_of_bits(std::uint32_t bits) { return bits * 0x00204081U & 0x01010101U; }

}  // namespace tessella::detail
