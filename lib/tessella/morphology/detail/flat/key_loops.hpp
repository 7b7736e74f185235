#pragma once
#include <span>

#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/morphology/detail/flat/keys.hpp"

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

  /// The same for `rows` rows, which will lie `pitch` keys apart.
  void read_rows(const Array& in, const Index3& first, Index count, Index rows, Key* keys, Index pitch) const {
    const AxisEdges(&axes)[3] = pass.surround.edges.axes;
    const Folded z = axes[0].fold(first[0]);
    const auto [low, high] = inside_part(axes[2], first[2], first[2] + count);
    auto [top, bottom] = inside_part(axes[1], first[1], first[1] + rows);
    if (z.side < 0 && in.type == type && low < high && is_short(high - low) && bottom - top > 2) {
      read_short_rows(in, {{z.index, top, first[2]}, {z.index + 1, bottom, first[2] + count}},
                      keys + (top - first[1]) * pitch, pitch);
    } else {
      bottom = top;
    }
    for (const auto& [begin, end] : {std::pair(first[1], top), {bottom, first[1] + rows}}) {
      for (Index y = begin; y < end; ++y) read(in, {first[0], y, first[2]}, count, keys + (y - first[1]) * pitch);
    }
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
  void write_rows(const KeyTarget& target, Index3 first, Index count, Index rows, Key* cells, Index pitch) const {
    const auto& [out, streams, subtraction] = target;
    if (rows > 0 && is_short(count) && !streams && out.type == type && (!subtraction || out.stride[1] == count)) {
      Key* const to = out.at<Key>(first);
      copy_short_rows(cells, pitch * size, to, out.stride[1] * size, count * size, rows);
      if (subtraction) loops.subtract(subtraction, to, to + subtraction.distance, count * rows);
      return;
    }
    for (; rows > 0; --rows, ++first[1], cells += pitch) write(target, first, count, cells);
  }

  static bool is_short(Index count) { return count * size < short_row_bytes; }

 private:
  static constexpr Index size = sizeof(Key);

  /// The cells lie in one plane, and outside the grid only along the rows. Those go a column at a time.
  void read_short_rows(const Array& in, const Box3& cells, Key* keys, Index pitch) const {
    const AxisEdges& axis = pass.surround.edges.axes[2];
    const Index rows = cells.extent(1);
    const Index begin = cells.begin[2];
    const auto column = [&](Index x) { return in.at<Key>({cells.begin[0], cells.begin[1], x}); };
    const auto [low, high] = inside_part(axis, begin, cells.end[2]);
    const Index stride = in.stride[1];
    copy_short_rows(column(low), stride * size, keys + (low - begin), pitch * size, (high - low) * size, rows);
    const auto each_outside = [&, low = low, high = high](const auto& visit) {
      for (Index x = begin; x < low; ++x) visit(keys + (x - begin), axis.fold(x));
      for (Index x = high; x < cells.end[2]; ++x) visit(keys + (x - begin), axis.fold(x));
    };
    each_outside([&](Key* to, const Folded& x) {
      if (x.side < 0) copy_short_rows(column(x.index), stride * size, to, pitch * size, size, rows);
    });
    if (pass.code.changes_bits()) loops.encode(pass.code, keys, keys, (rows - 1) * pitch + cells.extent(2));
    each_outside([&](Key* to, const Folded& x) {
      if (x.side >= 0) copy_short_rows(pass.surround.outside + 4 + x.side, 0, to, pitch * size, size, rows);
    });
  }
};

}  // namespace tessella::detail
