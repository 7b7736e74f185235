#pragma once
#include <span>

#include "tessella/core/detail/rows.hpp"
#include "tessella/morphology/detail/keys.hpp"

// The vector loops of the host's flat kernels.
namespace tessella::detail {

/// Loops on scratch rows may run on, reading and writing, for less than this many bytes.
inline constexpr Index overrun_bytes = 256;

/// Rows, each read from `offset` on.
template <class Key>
struct KeyRows {
  std::span<const Key* const> rows;
  Index offset = 0;
};

/// One row's way through a box of sides up to 3. On each outer axis, the first of the three takes the maxima so far.
template <class Key>
struct SmallBoxRow {
  const Key* keys[3];
  Key* rows[3];
  Key* planes[3];
  Key* cells;
  bool streams;         ///< whether `cells` are whole cache lines of the output
  const Key* upcoming;  ///< only for prefetching
};

template <class Key>
struct KeyLoops {
  /// Touches `count` cells exactly. The two may be the same.
  void (*encode)(KeyCode<Key> code, const Key* cells, Key* keys, Index count);
  void (*decode)(KeyCode<Key> code, Key* keys, Index count);
  /// The greatest of all rows. One of them may be `to`, or lie further on in it.
  void (*greatest)(Key* to, KeyRows<Key> some, KeyRows<Key> more, Index count, Lookahead& ahead);
  void (*small_box)(KeyCode<Key> code, SmallBoxRow<Key> row, Index count);
  /// One step of van Herk's recurrence: `prefix` becomes the greater of `before` and `newest`, and `cells` the greater
  /// of that and `suffix`, decoded.
  void (*join)(KeyCode<Key> code, Key* prefix, const Key* before, const Key* newest, const Key* suffix, Key* cells,
               bool streams, Index count, Lookahead& ahead);
  /// Their union, as bits.
  void (*unite)(Key* to, KeyRows<Key> some, KeyRows<Key> more, Index count, Lookahead& ahead);
  /// Fewer rows than a Key can count. A NaN among them wins.
  void (*median)(KeyCode<Key> code, Key* to, KeyRows<Key> rows, Index count);
  /// Sets the bits of `mask` where a key is not 0; with the mask 1, clears all others too.
  void (*put_bit)(const Key* keys, Key* words, Key mask, Index count);
  void (*take_bit)(const Key* words, Key* keys, Key mask, Index count);
  /// Touches `count` cells exactly.
  void (*subtract)(Subtraction subtraction, Key* results, const Key* others, Index count);
};

template <class Key>
KeyLoops<Key> key_loops();

/// Where a kernel's results go, in memory order.
struct KeyTarget {
  Array out;
  bool streams;
  Subtraction subtraction;
};

/// Moves rows between arrays and keys.
template <class Key>
struct KeyStream {
  KeyPass<Key> pass;
  Type type;  ///< of the cells that keys are made from
  KeyLoops<Key> loops = key_loops<Key>();

  /// `count` keys from `first` on, inside the grid or not.
  void read(const Array& in, const Index3& first, Index count, Key* keys) const {
    gather_row(pass.surround, first, count, keys, [&](const Index3& cell, Index cells, Key* to) {
      if (in.type != type) convert_row(in.address(cell), in.type, 1, to, type, 1, cells);
      loops.encode(pass.code, in.type == type ? in.at<Key>(cell) : to, to, cells);
    });
  }

  void decode(Key* keys, Index count) const {
    if (pass.code.changes_bits()) loops.decode(pass.code, keys, count);
  }

  /// Starts to fetch what `write` will subtract from these cells.
  void foresee(const KeyTarget& target, const Box3& cells) const {
    if (!target.subtraction) return;
    each_row(cells, [&](const Index3& first) {
      prefetch_bytes(target.out.at<Key>(first) + target.subtraction.distance, cells.extent(2) * Index{sizeof(Key)});
    });
  }
  /// Whether a loop can stream these cells straight to the output, which overlaps its arithmetic with the writing.
  bool takes_stream(const KeyTarget& target, const Index3& first, Index count) const {
    return target.streams && !target.subtraction && target.out.type == type &&
           (reinterpret_cast<std::uintptr_t>(target.out.address(first)) | count * sizeof(Key)) % 64 == 0;
  }
  /// Writes decoded keys.
  void write(const KeyTarget& target, const Index3& first, Index count, Key* cells) const {
    const auto& [out, streams, subtraction] = target;
    if (subtraction) loops.subtract(subtraction, cells, out.at<Key>(first) + subtraction.distance, count);
    if (streams && out.type == type) return stream_bytes(out.address(first), cells, count * sizeof(Key));
    convert_row(cells, type, 1, out.address(first), out.type, 1, count);
  }
};

}  // namespace tessella::detail
