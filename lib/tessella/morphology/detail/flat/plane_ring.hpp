#pragma once
#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/tiles.hpp"
#include "tessella/morphology/detail/flat/key_loops.hpp"
#include "tessella/morphology/detail/flat/shared_chords.hpp"

namespace tessella::detail {

/// The host's one pass over memory for a flat element. A worker marches through its tile, and keeps the planes in reach
/// as keys in its cache. A plane's rows follow each other, halo and all, so one vector loop serves a strip of short
/// rows.
template <class Key>
class PlaneRing {
 public:
  static constexpr int bit_lanes = 8;

  /// `taps` count from the corner of the reach. With `lanes` above 1, each bit of a key is a bool of another lane.
  /// If there are `levels`, the taps read those in place of planes.
  PlaneRing(const Pass& pass, const KeyStream<Key>& stream, std::vector<Index3> taps, int lanes,
            std::vector<Level> levels = {})
      : space_(pass.space),
        order_(pass.order),
        stream_(stream),
        taps_(std::move(taps)),
        levels_(std::move(levels)),
        lanes_(lanes),
        span_(stream.pass.reach.extents()),
        planes_(span_[0] + std::ssize(levels_)) {
    const LaneSplit split = split_into_lanes({{}, pass.order(pass.out_shape)}, stream.pass.reach, lanes);
    lane_axis_ = split.axis;
    choose_tile(split.first().extents(), pass.order(pass.tile));
    strip_rows_ = std::clamp<Index>(strip_cells / pitch_, 1, tile_[1]);
    plane_cells_ = padded_length((tile_[1] + span_[1] - 1) * pitch_);
    row_cells_ = padded_length(strip_rows_ * pitch_);
    key_bytes_ = aligned((planes_ * plane_cells_ + 2 * row_cells_) * sizeof(Key));
    worker_bytes_ = key_bytes_ + aligned((taps_.size() + span_[0]) * sizeof(Key*));
  }

  const KeyStream<Key>& stream() const { return stream_; }
  std::size_t workspace_bytes() const { return worker_bytes_ * space_.workers(); }

  /// `compute(results, taps, count, ahead)` makes the keys of a strip.
  template <class Compute>
  void run(const char* label, const Array& in, const Array& out, std::byte* workspace, const Compute& compute,
           const Subtraction& subtraction = {}) const {
    const Array source = in.in_order(order_);
    const Array target = out.in_order(order_);
    const LaneSplit split{target.box, lane_axis_, ceil_div(target.box.extent(lane_axis_), lanes_)};
    const bool streams = tile_[2] * sizeof(Key) >= 256 && worth_streaming(target.bytes());
    space_.for_tiles(label, split.first(), tile_, [&](const Box3& tile, int worker) {
      march({source, {target, streams, subtraction}, split, tile}, workspace + worker * worker_bytes_, compute);
      if (streams) finish_streaming();
    });
  }

 private:
  static constexpr Index line = 64 / sizeof(Key);
  static constexpr Index strip_cells = 4096 / sizeof(Key);

  struct Work {
    const Array& in;
    KeyTarget target;
    const LaneSplit& split;
    const Box3& tile;

    Box3 lane(int number) const {
      return intersection(Box3{tile.begin + split.shift(number), tile.end + split.shift(number)}, target.out.box);
    }
  };

  void choose_tile(const Index3& shape, const Index3& wanted) {
    tile_ = wanted;
    if (wanted[2] == 0) {
      tile_ = {shape[0], 1, even_length(shape[2], greater(strip_cells, 4 * span_[2]))};
      const auto rows_in = [&](Index bytes) {
        return bytes / Index{sizeof(Key)} / (planes_ * (tile_[2] + span_[2])) - span_[1];
      };
      tile_[1] = greater<Index>(8, rows_in(cache_bytes() / 2));
      // Levels are made for the halo too, which costs more than spilling to the next cache.
      if (!levels_.empty()) tile_[1] = greater(tile_[1], lesser(6 * span_[1], rows_in(ring_cache_bytes())));
      tile_ = balanced_tile(shape, tile_, space_.workers(), {4 * span_[0], 1, greater<Index>(1024, span_[2])});
    }
    tile_ = Tiles<3>({{}, shape}, tile_).shape();
    tile_[1] = lesser(tile_[1], greater<Index>(8, (Index{1} << 22) / (planes_ * (tile_[2] + span_[2]))));
    pitch_ = tile_[2] + span_[2] - 1;
    if (pitch_ >= 16 * line) pitch_ = round_up(pitch_, line);
  }

  /// With what a loop may touch beyond the cells, in an odd number of cache lines.
  Index padded_length(Index cells) const {
    return round_up(cells + span_[2] + overrun_bytes / Index{sizeof(Key)}, 2 * line) + line;
  }

  /// Stages the rows from `begin` to `end` of plane `z`, all counted from the corner of what the tile reads.
  void stage(const Work& work, Index z, Index begin, Index end, Key* plane, Key* spare) const {
    for (int lane = 0; lane < lanes_; ++lane) {
      const Box3 cells = reached(work.lane(lane), stream_.pass.reach);
      if (work.lane(lane).empty() || z >= cells.extent(0)) break;
      for (Index y = begin, last = lesser(end, cells.extent(1)); y < last; y += strip_rows_) {
        const Index rows = lesser(strip_rows_, last - y);
        stream_.read_rows(work.in, cells.begin + Index3{z, y, 0}, cells.extent(2), rows,
                          lanes_ > 1 ? spare : plane + y * pitch_, pitch_);
        if (lanes_ == 1) continue;
        // The loop runs on into the next row, where this lane's bit must stay as it is.
        const Index count = (rows - 1) * pitch_ + cells.extent(2);
        std::fill_n(spare + count, line, 0);
        stream_.loops.put_bit(spare, plane + y * pitch_, static_cast<Key>(1 << lane), count);
      }
    }
  }

  void emit(const Work& work, Index z, Index begin, Index end, Key* results, Key* spare) const {
    Key* cells = lanes_ > 1 ? spare : results;
    for (int lane = 0; lane < lanes_; ++lane) {
      const Box3 part = work.lane(lane);
      if (part.empty() || z >= part.extent(0)) break;
      if (lanes_ > 1) stream_.loops.take_bit(results, cells, static_cast<Key>(1 << lane), (end - begin) * pitch_);
      stream_.decode(cells, (end - begin) * pitch_);
      stream_.write_rows(work.target, part.begin + Index3{z, begin, 0}, part.extent(2),
                         lesser(end, part.extent(1)) - begin, cells, pitch_);
    }
  }

  Key* plane(Key* planes, Index z) const { return planes + z % span_[0] * plane_cells_; }
  /// For the results of plane `z`.
  Key* level(Key* planes, Index z, Index number) const {
    return levels_[number].is_one_plane() ? plane(planes, z + levels_[number].planes[0])
                                          : planes + (span_[0] + number) * plane_cells_;
  }

  /// The rows from `begin` to `end` of each level. `sources` has room for a pointer to each plane.
  void make_levels(Key* planes, Index z, Index begin, Index end, const Key** sources, Lookahead& ahead) const {
    const auto combine = lanes_ > 1 ? stream_.loops.unite : stream_.loops.greatest;
    for (Index number = 0; number < std::ssize(levels_); ++number) {
      if (levels_[number].is_one_plane()) continue;
      std::size_t count = 0;
      if (levels_[number].extends) sources[count++] = level(planes, z, number - 1);
      for (const Index offset : levels_[number].planes) sources[count++] = plane(planes, z + offset);
      combine(level(planes, z, number) + begin * pitch_, {{sources, count}, begin * pitch_}, {}, (end - begin) * pitch_,
              ahead);
    }
  }

  template <class Compute>
  void march(const Work& work, std::byte* scratch, const Compute& compute) const {
    Key* results = reinterpret_cast<Key*>(scratch);
    Key* spare = results + row_cells_;
    Key* planes = spare + row_cells_;
    auto* rows = reinterpret_cast<const Key**>(scratch + key_bytes_);
    const Index3 size = work.tile.extents();
    const Box3 read = reached(work.tile, stream_.pass.reach);
    const Index halo = span_[1] - 1;

    for (Index z = 0; z < span_[0] - 1; ++z) stage(work, z, 0, size[1] + halo, plane(planes, z), spare);
    for (Index z = 0; z < size[0]; ++z) {
      const Index newest = z + span_[0] - 1;
      for (std::size_t i = 0; i < taps_.size(); ++i)
        rows[i] = (levels_.empty() ? plane(planes, z + taps_[i][0]) : level(planes, z, taps_[i][0])) +
                  taps_[i][1] * pitch_ + taps_[i][2];
      for (Index y = 0; y < size[1]; y += strip_rows_) {
        const Index end = lesser(y + strip_rows_, size[1]);
        stage(work, newest, y == 0 ? 0 : y + halo, end + halo, plane(planes, newest), spare);
        const Index3 next = read.begin + (end < size[1] ? Index3{newest, end + halo, 0} : Index3{newest + 1, 0, 0});
        Lookahead ahead(work.in, {next, next + Index3{1, strip_rows_, read.extent(2)}});
        if (size[0] * size[1] == 1)
          ahead = Lookahead(work.in, {{next[0] - 1, next[1], read.end[2]}, read.end + Index3{0, 0, size[2]}});
        if (lanes_ == 1)
          stream_.foresee(work.target,
                          {work.tile.begin + Index3{z, y, 0}, work.tile.begin + Index3{z + 1, end, size[2]}});
        make_levels(planes, z, y == 0 ? 0 : y + halo, end + halo, rows + taps_.size(), ahead);
        compute(results, KeyRows<Key>{{rows, taps_.size()}, y * pitch_}, (end - y) * pitch_, ahead);
        emit(work, z, y, end, results, spare);
      }
    }
  }

  Space space_;
  Order order_;
  KeyStream<Key> stream_;
  std::vector<Index3> taps_;
  std::vector<Level> levels_;
  int lanes_;
  int lane_axis_ = 0;
  Index3 span_;
  Index planes_;  ///< of the ring and the levels
  Index3 tile_{};
  Index pitch_ = 0;
  Index strip_rows_ = 0;
  Index plane_cells_ = 0;
  Index row_cells_ = 0;
  std::size_t key_bytes_ = 0;
  std::size_t worker_bytes_ = 0;
};

}  // namespace tessella::detail
