#pragma once

#include "tessella/regions/detail/components/union_find.hpp"

// A block's cells as bits, 32 of a row to a word. A run is a stretch of joined cells within a word. Runs are numbered
// in memory order and are the nodes of the union-find, which is therefore small enough to stay in a cache.
namespace tessella::detail {

/// By a row, which counts through the planes, and a word.
template <class T>
using Rows = Kokkos::View<T**, Kokkos::LayoutRight, Kokkos::AnonymousSpace, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

template <class Node>
struct Runs {
  Index3 shape;              ///< in words
  Rows<Word32> set, starts;  ///< the cells that belong to a run, and those that begin one
  Rows<Node> before;         ///< the runs in earlier words
  UnionFind<Node> sets;

  Box3 words() const { return {{}, shape}; }
  KOKKOS_FORCEINLINE_FUNCTION Index row_of(const Index3& at) const { return at[0] * shape[1] + at[1]; }

  /// The last run that begins at that bit of the word, or earlier.
  KOKKOS_FORCEINLINE_FUNCTION Node run_at(Index row, Index word, int bit) const {
    return before(row, word) + count_ones(starts(row, word) << (word_bits - 1 - bit)) - 1;
  }
  /// Calls `visit(run, its first bit, its bits)` for each run of a word.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_run(Index row, Index word, const Visit& visit) const {
    const Word32 cells = set(row, word);
    Node run = before(row, word);
    for (Word32 rest = starts(row, word); rest != 0; ++run) {
      const Word32 later = rest & (rest - 1);
      visit(run, lowest_bit(rest), cells & ((later & -later) - (rest & -rest)));
      rest = later;
    }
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
