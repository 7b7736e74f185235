#pragma once

#include "tessella/regions/detail/components/runs.hpp"

namespace tessella::detail {

/// Which earlier rows a pass joins to, as bits.
struct JoinPass {
  enum : int { in_plane = 1, across_planes = 2, across_edges = 4, all = 7 };
};

/// Joins a word's runs to those that they touch in the word before it, and in earlier rows. It leaves out contacts that
/// follow from others, which inside a solid are nearly all.
template <class Node>
struct JoinRuns {
  Runs<Node> runs;
  CellBits values;  ///< without cells, unless only equal ones are joined
  Index3 shape;
  bool wraps[3];
  int connectivity;
  int pass;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& at) const {
    const RowWord own = load(at, 0, 0);
    if (own.set == 0 && own.shifted == 0) return;
    const RowWord up = load(at, 0, -1);
    const RowWord back = load(at, -1, 0);
    const RowWord back_up = load(at, -1, -1);
    // A contact follows from the same one in the row above. The first row's are all made, also on a periodic axis.
    const Word32 if_below = at[1] > 0 ? if_binary() : 0;
    if ((pass & JoinPass::in_plane) != 0) {
      join(own, own, own.set & own.shifted & 1 & ~(up.set & up.shifted & if_below), 1);
      join_rows(own, up, connectivity > 1, 0, 0);
    }
    if ((pass & JoinPass::across_planes) != 0)
      join_rows(own, back, connectivity > 1, up.set & back_up.set & if_below, 0);
    if (connectivity == 1 || (pass & JoinPass::across_edges) == 0) return;
    join_diagonal_rows(own, back_up, up, back);
    join_diagonal_rows(own, load(at, -1, 1), load(at, 0, 1), back);
  }

 private:
  struct RowWord {
    Index row, word;  ///< the row counts through the planes
    Word32 set, starts;
    Word32 shifted;  ///< whether the cell before each is set
  };

  /// Where values count, a set cell between two others says nothing of them.
  KOKKOS_FORCEINLINE_FUNCTION Word32 if_binary() const { return values.cells == nullptr ? highest<Word32> : 0; }

  /// Bit -1 is the cell before the word.
  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t column(Index word, int bit) const {
    const Index x = word * word_bits + bit;
    return x < 0 ? shape[2] - 1 : x;
  }
  /// -1 beyond a face.
  KOKKOS_FORCEINLINE_FUNCTION Index wrapped(Index index, int axis) const {
    if (index >= 0 && index < shape[axis]) return index;
    return wraps[axis] ? (index < 0 ? shape[axis] - 1 : 0) : -1;
  }
  KOKKOS_FORCEINLINE_FUNCTION RowWord load(const Index3& at, int dz, int dy) const {
    const Index z = dz == 0 ? at[0] : wrapped(at[0] + dz, 0);
    const Index y = dy == 0 ? at[1] : wrapped(at[1] + dy, 1);
    if (z < 0 || y < 0) return {};
    const Index row = z * shape[1] + y;
    const Word32 set = runs.set(row, at[2]);
    const std::uint64_t x = column(at[2], -1);
    const Word32 before = at[2] > 0 || wraps[2] ? runs.set(row, x / word_bits) >> x % word_bits & 1 : 0;
    return {row, at[2], set, runs.starts(row, at[2]), set << 1 | before};
  }

  /// For each bit of `contacts`, joins that cell of `a` to the one of `b` which lies `back` cells before it.
  KOKKOS_FORCEINLINE_FUNCTION void join(const RowWord& a, const RowWord& b, Word32 contacts, int back) const {
    for (; contacts != 0; contacts &= contacts - 1) {
      const int bit = lowest_bit(contacts);
      const std::uint64_t x = column(b.word, bit - back);
      if (values.cells == nullptr || values(a.row * shape[2] + column(a.word, bit)) == values(b.row * shape[2] + x))
        runs.sets.unite(runs.run_at(a.row, a.word, bit), runs.run_at(b.row, x / word_bits, x % word_bits));
    }
  }

  /// Cells in one column need no link where `bridged` is set, nor those one apart where `bridged_corners` is.
  KOKKOS_FORCEINLINE_FUNCTION void join_rows(const RowWord& a, const RowWord& b, bool corners, Word32 bridged,
                                             Word32 bridged_corners) const {
    const Word32 both = a.set & b.set;
    Word32 contacts = both & (a.starts | b.starts);
    // A carry from an overlap's first bit gets past its last only if none is bridged.
    if ((both & bridged) != 0)
      contacts = static_cast<Word32>(((std::uint64_t{both & ~bridged} + contacts) & ~std::uint64_t{both}) >> 1);
    join(a, b, contacts, 0);
    if (!corners) return;
    const Word32 open = ~(bridged_corners | ((both | (a.shifted & b.shifted)) & if_binary()));
    join(a, b, a.starts & b.shifted & (~b.set | b.starts) & open, 1);
    join(b, a, b.starts & a.shifted & (~a.set | a.starts) & open, 1);
  }

  /// The two other rows lie beside both.
  KOKKOS_FORCEINLINE_FUNCTION void join_diagonal_rows(const RowWord& a, const RowWord& b, const RowWord& one,
                                                      const RowWord& other) const {
    const Word32 between = (one.set | other.set) & if_binary();
    const Word32 between_or_before = between | ((one.shifted | other.shifted) & if_binary());
    join_rows(a, b, connectivity > 2, between_or_before | between >> 1, between_or_before);
  }
};

}  // namespace tessella::detail
