#pragma once
#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/morphology/detail/flat/key_words.hpp"

// The device's form of an input for elements of any shape: a tile of the grid with its halo, as words of keys. It has
// no boundary left, and every offset is a constant distance in memory. Tiles are small enough for the second-level
// cache to hold much of one.
namespace tessella::detail {

/// Rows of a tile follow each other, so threads count through a plane, halo and all.
template <class Words>
struct KeyTile {
  using Word = typename Words::Word;

  KeyCode<typename Words::Key> code;
  Array out;
  LaneSplit split;
  Index lane_stride;  ///< in the output
  Word* words;
  Index plane;
  unsigned pitch;

  /// Writes the results for word `i` of plane `z`.
  template <bool Subtracts = false>
  KOKKOS_FORCEINLINE_FUNCTION void store(Index z, unsigned i, Word word, const Subtraction& subtraction = {}) const {
    const unsigned y = i / pitch;
    const Index3 cell = split.box.begin + Index3{z, y, i - y * pitch};
    if (const Index3 end = split.first().end; cell[1] >= end[1] || cell[2] >= end[2]) return;
    auto* cells = out.at<typename Words::Key>(cell);
    const Index left = dot(split.box.end - cell, split.along(1));
    TESSELLA_UNROLL
    for (int lane = 0; lane < Words::lanes; ++lane) {
      if (Words::lanes > 1 && lane * split.lane_extent >= left) continue;
      auto* target = cells + lane * lane_stride;
      const auto result = code.decode(Words::lane_of(word, lane));
      *target = Subtracts ? subtraction(result, load_constant(target + subtraction.distance)) : result;
    }
  }
};

template <class Words>
struct PackKeys {
  using Key = typename Words::Key;
  using Word = typename Words::Word;
  /// Each thread has at least 16 bytes under way.
  static constexpr int each = Words::bits == 1 ? 1 : 4;

  KeyTile<Words> tile;
  Surround<Key> surround;
  Array in;
  Box3 needed;  ///< by all lanes
  Box3 inside;  ///< the cells that the input holds
  ThreadCells<each> mapping;
  Index lane_stride;

  /// One lane of each word, wherever its cells lie.
  KOKKOS_FORCEINLINE_FUNCTION void fetch_lane(const Index3& thread, int lane, Word (&words)[each]) const {
    Key cells[each];
    int faces[each];
    TESSELLA_UNROLL
    for (int i = 0; i < each; ++i) {
      Index3 cell = mapping.cell(thread, i) + tile.split.shift(lane);
      faces[i] = needed.contains(cell) ? surround.resolve(cell) : 0;
      cells[i] = faces[i] < 0 ? load_constant(in.at<Key>(cell)) : Key{};
    }
    TESSELLA_UNROLL
    for (int i = 0; i < each; ++i)
      words[i] |= Words::in_lane(faces[i] < 0 ? tile.code.encode(cells[i]) : surround.face_value(faces[i]), lane);
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    Word words[each]{};
    Index3 first = mapping.cell(thread, 0);
    const Index3 span = mapping.cell(thread, each - 1) + tile.split.shift(Words::lanes - 1) - first;
    // A thread's cells lie along one axis, so the boundaries of the other two are the same for them all.
    TESSELLA_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      if (axis == mapping.axis) continue;
      if (const Folded folded = surround.edges.axes[axis].fold(first[axis]); folded.side < 0)
        first[axis] = folded.index;
    }
    if (inside.contains(first) && inside.contains(first + span)) {
      const Key* cells = in.at<Key>(first);
      const Index step = dot(mapping.along, in.stride);
      TESSELLA_UNROLL
      for (int i = 0; i < each; ++i) {
        TESSELLA_UNROLL
        for (int lane = 0; lane < Words::lanes; ++lane)
          words[i] |= Words::in_lane(load_constant(cells + i * step + lane * lane_stride), lane);
        words[i] = Words::encode(tile.code, words[i]);
      }
    } else {
      TESSELLA_NO_UNROLL
      for (int lane = 0; lane < Words::lanes; ++lane) fetch_lane(thread, lane, words);
    }
    TESSELLA_UNROLL
    for (int i = 0; i < each; ++i) {
      if (const Index3 cell = mapping.cell(thread, i); mapping.holds(cell))
        tile.words[dot(cell - needed.begin, {tile.plane, tile.pitch, 1})] = words[i];
    }
  }
};

template <class Words>
class KeyTiles {
 public:
  using Word = typename Words::Word;

  /// A kernel may read `margin` words beyond those that its results need.
  KeyTiles(const Pass& pass, bool erodes, Index margin)
      : space_(pass.space),
        order_(pass.order),
        keys_(key_pass<typename Words::Key>(pass, pass.in_type, erodes)),
        margin_(margin),
        shape_(pass.order(pass.out_shape)) {
    for (int axis = 0; axis < 3; ++axis) {
      while (lay_out() * Index{sizeof(Word)} > Index{64} << 20 && shape_[axis] > 4 * keys_.reach.extent(axis))
        shape_[axis] = ceil_div(shape_[axis], 2);
    }
    lay_out();
  }

  std::size_t workspace_bytes() const { return (volume(padded_) + margin_) * sizeof(Word); }

  /// The shape of the largest tile's results.
  Index3 words() const { return padded_ - keys_.reach.extents() + Index3{1, 1, 1}; }
  Index3 stride() const { return {padded_[1] * padded_[2], padded_[2], 1}; }

  /// From the corner of the reach, in words.
  std::vector<Index> offsets(const std::vector<Index3>& taps) const {
    std::vector<Index> result;
    result.reserve(taps.size());
    for (const Index3& tap : taps) result.push_back(dot(tap, stride()));
    return result;
  }

  /// Packs each tile, and calls `compute(tile, planes, words)` with the planes and the words of a plane that have
  /// results.
  template <class Compute>
  void run(const Array& in, const Array& out, std::byte* workspace, const Compute& compute) const {
    const Array source = in.in_order(order_);
    const Array target = out.in_order(order_);
    for (const Box3 part : Tiles<3>(target.box, shape_)) {
      const LaneSplit split{part, axis_, ceil_div(part.extent(axis_), Words::lanes)};
      const KeyTile<Words> tile{keys_.code,
                                target,
                                split,
                                dot(split.shift(1), target.stride),
                                reinterpret_cast<Word*>(workspace),
                                padded_[1] * padded_[2],
                                static_cast<unsigned>(padded_[2])};
      const Box3 needed = reached(part, keys_.reach);
      const ThreadCells<PackKeys<Words>::each> mapping(reached(split.first(), keys_.reach), axis_);
      launch_threads<4>("tessella::morphology::pack", device_of(space_), mapping.threads, {},
                        PackKeys<Words>{tile, keys_.surround, source, needed, source.box, mapping,
                                        dot(split.shift(1), source.stride)});
      const Index3 results = split.first().extents();
      compute(tile, results[0], (results[1] - 1) * padded_[2] + results[2]);
    }
  }

 private:
  /// Returns the words.
  Index lay_out() {
    const LaneSplit split = split_into_lanes({{}, shape_}, keys_.reach, Words::lanes);
    axis_ = split.axis;
    padded_ = reached(split.first(), keys_.reach).extents();
    return volume(padded_);
  }

  Space space_;
  Order order_;
  KeyPass<typename Words::Key> keys_;
  Index margin_;
  Index3 shape_;
  Index3 padded_{};
  int axis_ = 0;
};

}  // namespace tessella::detail
