#pragma once

#include "tessella/regions/detail/components/union_find.hpp"

// A block's cells as bits, 32 of a row to a word. A run is a stretch of joined cells within a word. Runs are numbered
// in memory order and are the nodes of the union-find, which is therefore small enough to stay in a cache.
namespace tessella::detail {

template <class Node>
struct Runs {
  PackedVolume<Word32> set, starts;  ///< the cells that belong to a run, and those that begin one
  PackedVolume<Node> before;         ///< the runs in earlier words
  UnionFind<Node> sets;

  /// The last run that begins at that bit of the word, or earlier.
  KOKKOS_FORCEINLINE_FUNCTION Node run_at(Index z, Index y, Index word, int bit) const {
    return before(z, y, word) + count_ones(starts(z, y, word) << (word_bits - 1 - bit)) - 1;
  }
  /// Calls `visit(run, its first bit, its bits)` for each run of a word.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_run(const Index3& word, const Visit& visit) const {
    const Word32 cells = set(word[0], word[1], word[2]);
    Node run = before(word[0], word[1], word[2]);
    for (Word32 rest = starts(word[0], word[1], word[2]); rest != 0; ++run) {
      const Word32 later = rest & (rest - 1);
      visit(run, lowest_bit(rest), cells & ((later & -later) - (rest & -rest)));
      rest = later;
    }
  }
  Box3 words() const {
    return {{},
            {static_cast<Index>(set.extent(0)), static_cast<Index>(set.extent(1)), static_cast<Index>(set.extent(2))}};
  }
};

template <class Node>
struct CountBits {
  const Word32* words;
  Node* before;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i, Node& sum, bool is_final) const {
    if (is_final) before[i] = sum;
    sum += count_ones(words[i]);
  }
};

/// Gives each word the number of set bits in those before it, and returns the total.
template <class Node>
Index count_bits_before(const Space& space, const Word32* words, Index count, Node* before) {
  Node total = 0;
  visit_space(space, [&](const auto& exec) {
    total = launch_scan<Node>("tessella::regions::count", exec, count, CountBits<Node>{words, before});
  });
  return static_cast<Index>(total);
}

}  // namespace tessella::detail
