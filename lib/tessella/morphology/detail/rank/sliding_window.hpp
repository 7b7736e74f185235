#pragma once

#include "tessella/core/detail/gpu/packs.hpp"
#include "tessella/morphology/detail/rank/ranked_tile.hpp"
#include "tessella/morphology/detail/rank/sliding_plan.hpp"

// Huang's sliding histogram ("A fast two-dimensional median filtering algorithm", 1979) on a ranked tile. No two cells
// share a rank, so the histogram is a set of bits. A step flips those of the chords' ends, and looks for the wanted one
// from where it was last.
//
// Beyond what sorting needs, `Lanes` has a `Word` of marks, `flip(word, bits)`, and `sum(number)` over the lanes.
namespace tessella::detail {

/// The place of the set bit that has so many others below it.
template <class Word>
TESSELLA_INLINE int place_of_one(Word word, int below) {
  int place = 0;
  TESSELLA_UNROLL
  for (int half = 4 * sizeof word; half > 0; half /= 2) {
    const int ones = count_ones<Word>(word >> place & ((Word{1} << half) - 1));
    const int passed = below >= ones ? -1 : 0;
    place += half & passed;
    below -= ones & passed;
  }
  return place;
}

/// What sliding needs of a plan, in memory order.
template <class Key>
struct SlidingPass {
  struct Chords {
    const ChordEnds* ends;
    int count;
  };

  KeyPass<Key> keys;
  Index3 axes, padded, stride;
  Chords chords[2];
  int members;
  int bits;
  double percentile;
  bool ignores;
  Key nothing;

  SlidingPass(const Pass& pass, const Slide& slide, const ChordEnds* along, const ChordEnds* turning)
      : keys(key_pass<Key>(pass, pass.in_type, false)),
        axes(slide.axes),
        padded(slide.padded),
        stride(slide.stride),
        chords{{along, static_cast<int>(slide.chords[0].size())}, {turning, static_cast<int>(slide.chords[1].size())}},
        members(static_cast<int>(pass.window.count())),
        bits(key_bits(pass.in_type)),
        percentile(pass.percentile),
        ignores(has_rule(pass.rules, Rule::ignore)),
        nothing(empty_result<Key>(pass.in_type)) {}

  /// The grid's cell at a place of the padded tile whose results begin at `first`.
  TESSELLA_INLINE Index3 cell_at(const Index3& first, std::uint32_t place) const {
    const std::uint32_t row = place / static_cast<std::uint32_t>(padded[2]);
    const std::uint32_t plane = row / static_cast<std::uint32_t>(padded[1]);
    return first + keys.reach.begin + Index3{plane, row - plane * padded[1], place - row * padded[2]};
  }

  template <class Lanes>
  TESSELLA_INLINE void drop_ignored(const Lanes& lanes, const RankedTile<Key>& tile, const Box3& results) const {
    const Box3 read = reached(results, keys.reach);
    if (!ignores || intersection(read, keys.surround.edges.box()) == read) return;
    for (std::uint32_t place = lanes.rank; place < tile.cells; place += Lanes::size) {
      Index3 cell = cell_at(results.begin, place);
      if (keys.surround.ignores(keys.surround.resolve(cell))) tile.ranks[place] = tile.cells;
    }
  }

  /// The bytes of a window's marks, with one for the ignored cells.
  TESSELLA_INLINE Index marks_bytes() const { return round_up(volume(padded) / 8 + 1, 16); }
};

/// One window on its way through a tile. With `Gaps`, it counts NaNs and ignored cells.
template <class Key, class Lanes, bool Gaps>
class SlidingWindow {
 public:
  using Word = typename Lanes::Word;

  TESSELLA_INLINE SlidingWindow(const Lanes& lanes, const SlidingPass<Key>& pass, const RankedTile<Key>& tile,
                                std::uint32_t first_nan, Word* marks)
      : lanes_(lanes),
        pass_(pass),
        tile_(tile),
        marks_(marks),
        first_nan_(first_nan),
        wanted_(static_cast<int>(rank_among(pass.members, pass.percentile))),
        word_(static_cast<std::uint32_t>(rank_among(tile.cells, pass.percentile)) / word_bits) {}

  /// Writes `lines` lines of `length` results, of which the first has the place `at` in the tile and goes to `out`.
  TESSELLA_INLINE void walk(int at, int length, int lines, Key* out, const Index3& out_stride) {
    const auto along = static_cast<int>(pass_.stride[pass_.axes[0]]);
    const auto turn = static_cast<int>(pass_.stride[pass_.axes[1]]);
    const Index out_along = out_stride[pass_.axes[0]];
    begin_at(at, along);
    for (int line = 0; line < lines; ++line, out += out_stride[pass_.axes[1]]) {
      const int sign = line % 2 == 0 ? 1 : -1;
      std::uint32_t held = 0;
      for (int i = 0; i < length; ++i) {
        if (i > 0) {
          step(pass_.chords[0], sign > 0 ? at : at - along, sign);
          at += sign * along;
        }
        // Each lane keeps a result in turn, so that they wait for their keys together.
        const std::uint32_t rank = wanted_rank();
        const int later = i % Lanes::size - lanes_.rank;
        if (later == 0) held = rank;
        if (later >= 0 && (i % Lanes::size == Lanes::size - 1 || i == length - 1))
          out[(sign > 0 ? i - later : length - 1 - (i - later)) * out_along] = result(held);
      }
      if (line + 1 < lines) step(pass_.chords[1], at, 1);
      at += turn;
    }
  }

 private:
  static constexpr std::uint32_t word_bits = 8 * sizeof(Word);

  /// Of the window's cells: those before `word_`, those that are no number, and those that are ignored.
  struct Counts {
    int below = 0, gaps = 0, ignored = 0;
  };

  TESSELLA_INLINE void flip(std::uint32_t rank, int sign, Counts& counts) const {
    Lanes::flip(marks_ + rank / word_bits, Word{1} << rank % word_bits);
    counts.below += rank < word_ * word_bits ? sign : 0;
    if constexpr (Gaps) {
      counts.gaps += rank >= first_nan_ ? sign : 0;
      counts.ignored += rank == tile_.cells ? sign : 0;
    }
  }

  TESSELLA_INLINE void add(const Counts& change, int sign) {
    counts_.below += sign * lanes_.sum(change.below);
    if constexpr (Gaps) {
      counts_.gaps += sign * lanes_.sum(change.gaps);
      counts_.ignored += sign * lanes_.sum(change.ignored);
    }
    lanes_.barrier();
  }

  TESSELLA_INLINE void begin_at(int at, int along) {
    lanes_.barrier();
    for (std::uint32_t i = lanes_.rank; i <= tile_.cells / word_bits; i += Lanes::size) marks_[i] = 0;
    lanes_.barrier();
    Counts change;
    for (int i = lanes_.rank; i < pass_.chords[0].count; i += Lanes::size) {
      const ChordEnds chord = pass_.chords[0].ends[i];
      for (int place = at + chord.begin; place < at + chord.end; place += along) flip(tile_.ranks[place], 1, change);
    }
    add(change, 1);
  }

  /// From `at` to the next place on the chords' axis, or with a negative sign from there back to `at`.
  TESSELLA_INLINE void step(const typename SlidingPass<Key>::Chords chords, int at, int sign) {
    const std::uint32_t* const ranks = tile_.ranks + at;
    Counts change;
    lanes_.barrier();
    for (int i = lanes_.rank; i < chords.count; i += Lanes::size) {
      const ChordEnds chord = chords.ends[i];
      const std::uint32_t entering = ranks[chord.end];
      const std::uint32_t leaving = ranks[chord.begin];
      flip(entering, 1, change);
      flip(leaving, -1, change);
    }
    add(change, sign);
  }

  /// The tile's count of cells if the window is empty.
  TESSELLA_INLINE std::uint32_t wanted_rank() {
    int wanted = wanted_;
    if (Gaps && counts_.gaps > 0) {
      const int present = pass_.members - counts_.ignored;
      if (present == 0) return tile_.cells;
      wanted = counts_.gaps > counts_.ignored ? present - 1 : static_cast<int>(rank_among(present, pass_.percentile));
    }
    while (counts_.below > wanted) counts_.below -= count_ones(marks_[--word_]);
    for (int ones = 0; counts_.below + (ones = count_ones(marks_[word_])) <= wanted; ++word_) counts_.below += ones;
    return word_ * word_bits + place_of_one(marks_[word_], wanted - counts_.below);
  }

  TESSELLA_INLINE Key result(std::uint32_t rank) const {
    return Gaps && rank == tile_.cells ? pass_.nothing : pass_.keys.code.decode(tile_.key_at(rank));
  }

  Lanes lanes_;
  const SlidingPass<Key>& pass_;
  RankedTile<Key> tile_;
  Word* marks_;
  std::uint32_t first_nan_;
  int wanted_;
  std::uint32_t word_;
  Counts counts_;
};

/// Computes the cells of `sheet`, which has one index on the pass's last axis. The tile's results begin at `first`.
template <class Key, class Lanes>
TESSELLA_INLINE void slide_through(const Lanes& lanes, const SlidingPass<Key>& pass, const RankedTile<Key>& tile,
                                   const Index3& first, const Box3& sheet, const Array& out,
                                   typename Lanes::Word* marks) {
  const std::uint32_t first_nan = tile.first_nan(pass.keys.code);
  const auto at = static_cast<int>(dot(sheet.begin - first, pass.stride));
  const auto length = static_cast<int>(sheet.extents()[pass.axes[0]]);
  const auto lines = static_cast<int>(sheet.extents()[pass.axes[1]]);
  Key* const cells = out.at<Key>(sheet.begin);
  if (pass.ignores || first_nan < tile.cells) {
    SlidingWindow<Key, Lanes, true>(lanes, pass, tile, first_nan, marks).walk(at, length, lines, cells, out.stride);
  } else {
    SlidingWindow<Key, Lanes, false>(lanes, pass, tile, first_nan, marks).walk(at, length, lines, cells, out.stride);
  }
}

inline constexpr const char* sliding_ranks_name = "sliding ranks";

}  // namespace tessella::detail
