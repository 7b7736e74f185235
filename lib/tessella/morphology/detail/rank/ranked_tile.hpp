#pragma once

#include <cstdint>

#include "tessella/morphology/detail/rank/rank.hpp"

// The ordinal transform of a tile (Weiss, "Fast median and bilateral filtering", 2006): each cell gets its own rank
// among the tile's, so that a window of any type is a set of small numbers.
//
// `Lanes` are the threads that work together, one on the host: `Lanes::size` of them, each with its `lanes.rank`, which
// meet at `lanes.barrier()`.
namespace tessella::detail {

template <class Key>
struct RankedTile {
  Key* keys;              ///< by place
  std::uint32_t* ranks;   ///< by place; `cells` for an ignored one
  std::uint32_t* places;  ///< by rank
  std::uint32_t cells;

  TESSELLA_INLINE static Index bytes(Index cells) {
    return 2 * array_bytes(cells, 4) + array_bytes(cells, sizeof(Key));
  }
  TESSELLA_INLINE static RankedTile in(std::byte* memory, Index cells) {
    const Index step = array_bytes(cells, 4);
    return {reinterpret_cast<Key*>(memory + 2 * step), reinterpret_cast<std::uint32_t*>(memory + step),
            reinterpret_cast<std::uint32_t*>(memory), static_cast<std::uint32_t>(cells)};
  }

  TESSELLA_INLINE Key key_at(std::uint32_t rank) const { return keys[places[rank]]; }

  /// The least rank whose key is a NaN, or `cells`.
  TESSELLA_INLINE std::uint32_t first_nan(const KeyCode<Key>& code) const {
    if (!code.is_nan(key_at(cells - 1))) return cells;
    std::uint32_t low = 0;
    for (std::uint32_t high = cells - 1; low < high;) {
      const std::uint32_t middle = low + (high - low) / 2;
      if (code.is_nan(key_at(middle))) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

 private:
  TESSELLA_INLINE static Index array_bytes(Index cells, Index size) { return round_up(cells * size, alignment); }
};

/// A least-significant-digit radix sort of the places by their keys. Each lane counts and moves a stretch of its own.
template <class Key, class Lanes, int DigitBits>
class TileSorter {
 public:
  static constexpr int digits = 1 << DigitBits;
  static constexpr int counters = (digits + 1) * Lanes::size;

  /// The lanes share the `counters` numbers at `counts`.
  TESSELLA_INLINE TileSorter(const Lanes& lanes, const RankedTile<Key>& tile, std::uint32_t* counts)
      : lanes_(lanes), tile_(tile), counts_(counts) {
    const std::uint32_t stretch = (tile.cells + Lanes::size - 1) / Lanes::size;
    begin_ = lesser<std::uint32_t>(lanes.rank * stretch, tile.cells);
    end_ = lesser(begin_ + stretch, tile.cells);
  }

  /// Fills the tile's ranks and places from its keys, of which so many low bits can be set.
  TESSELLA_INLINE void sort(int bits) const {
    const int passes = (bits + DigitBits - 1) / DigitBits;
    std::uint32_t* to = passes % 2 == 1 ? tile_.places : tile_.ranks;
    std::uint32_t* from = passes % 2 == 1 ? tile_.ranks : tile_.places;
    for (std::uint32_t i = lanes_.rank; i < tile_.cells; i += Lanes::size) from[i] = i;
    for (int pass = 0; pass < passes; ++pass) {
      sort_by_digit(pass * DigitBits, from, to);
      std::uint32_t* const sorted = to;
      to = from;
      from = sorted;
    }
    lanes_.barrier();
    for (std::uint32_t i = lanes_.rank; i < tile_.cells; i += Lanes::size) tile_.ranks[tile_.places[i]] = i;
    lanes_.barrier();
  }

 private:
  TESSELLA_INLINE void sort_by_digit(int shift, const std::uint32_t* from, std::uint32_t* to) const {
    std::uint32_t* const own = counts_ + lanes_.rank;
    const auto counter = [&](std::uint32_t place) { return (tile_.keys[place] >> shift & (digits - 1)) * Lanes::size; };
    lanes_.barrier();
    for (int digit = 0; digit < digits; ++digit) own[digit * Lanes::size] = 0;
    for (std::uint32_t i = begin_, end = end_; i < end; ++i) ++own[counter(Lanes::size == 1 ? i : from[i])];
    lanes_.barrier();
    scan_counts();
    lanes_.barrier();
    for (std::uint32_t i = begin_, end = end_; i < end; ++i) {
      const std::uint32_t place = from[i];
      to[own[counter(place)]++] = place;
    }
  }

  /// An exclusive prefix sum.
  TESSELLA_INLINE void scan_counts() const {
    std::uint32_t* const own = counts_ + lanes_.rank * digits;
    std::uint32_t* const totals = counts_ + Lanes::size * digits;
    std::uint32_t total = 0;
    for (int i = 0; i < digits; ++i) total += own[i];
    totals[lanes_.rank] = total;
    lanes_.barrier();
    std::uint32_t before = 0;
    for (int lane = 0; lane < lanes_.rank; ++lane) before += totals[lane];
    for (int i = 0; i < digits; ++i) {
      const std::uint32_t count = own[i];
      own[i] = before;
      before += count;
    }
  }

  Lanes lanes_;
  RankedTile<Key> tile_;
  std::uint32_t* counts_;
  std::uint32_t begin_, end_;
};

}  // namespace tessella::detail
