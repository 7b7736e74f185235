#include <algorithm>

#include "tessella/core/tiles.hpp"
#include "tessella/morphology/detail/box/box.hpp"
#include "tessella/morphology/detail/box/host_box.hpp"

// The host's pass for a box that spans the rows and one outer axis, which is axis 0 here. A worker marches along it, a
// slice of rows at a time. Each slice is widened in the first-level cache, and then meets van Herk's recurrence: slices
// form blocks of the box's length, and a window is a suffix of one block and a prefix of the next.
namespace tessella::detail {
namespace {

template <class Key>
class BoxLines final : public HostBox<Key, BoxLines<Key>> {
  using Base = HostBox<Key, BoxLines>;
  using Base::order_, Base::space_, Base::stream_, Base::tile_, Base::arena_, Base::scratch_;
  friend Base;

 public:
  explicit BoxLines(const Pass& pass) : Base(pass) {
    const Index3 span = stream_.pass.reach.extents();
    length_ = span[0];
    widening_ = chord_program({Chord{{}, span[2]}});
    widening_.steps.erase(widening_.steps.begin());  // the staged slice is the running row already

    const Index3 shape = order_(pass.out_shape);
    tile_ = order_(pass.tile);
    if (tile_[2] == 0) {
      const Index cells = std::clamp<Index>(cache_bytes() / 2 / length_, 512, 8192) / Index{sizeof(Key)};
      const Index row = even_length(shape[2], greater(cells, 4 * span[2]));
      tile_ = balanced_tile(shape, {shape[0], greater<Index>(1, cells / (row + span[2])), row}, space_.workers(),
                            {16 * length_, 1, 256});
    }
    tile_ = Tiles<3>({{}, shape}, tile_).shape();
    short_rows_ = tile_[2] < 4 * line;
    pitch_ = round_up(tile_[2] + span[2] - 1, short_rows_ ? 1 : line);
    tile_[1] = lesser(tile_[1], greater<Index>(1, 16384 / pitch_));
    slice_cells_ = round_up(tile_[1] * pitch_ + span[2] + overrun_bytes / Index{sizeof(Key)}, 2 * line) + line;
    scratch_ = arena_.take_each(space_.workers(), (length_ + 2) * slice_cells_ * sizeof(Key));
  }

  std::string algorithm() const override { return box_lines_name; }

 private:
  static constexpr Index line = 64 / sizeof(Key);

  void march(const Array& in, const KeyTarget& out, const Box3& tile, Key* scratch) const {
    const Box3 read = reached(tile, stream_.pass.reach);
    const Index rows = tile.extent(1);
    const Index count = rows * pitch_;
    Key* results = scratch;
    Key* running = scratch + slice_cells_;
    const auto slot = [&](Index number) { return scratch + (2 + number) * slice_cells_; };
    Lookahead ahead;
    const auto greatest = [&](Key* to, const Key* a, const Key* b) {
      const Key* both[] = {a, b};
      stream_.loops.greatest(to, {both}, {}, count, ahead);
    };

    for (Index z = 0, place = 0; z < read.extent(0); ++z, place = place + 1 < length_ ? place + 1 : 0) {
      stream_.read_rows(in, read.begin + Index3{z, 0, 0}, read.extent(2), rows, slot(place), pitch_);
      ahead = Lookahead(in, {read.begin + Index3{z + 1, 0, 0}, {read.begin[0] + z + 2, read.end[1], read.end[2]}});
      run_chords<Key>(widening_, stream_.loops.greatest, slot(place), {}, count, ahead);
      const Key* before = place > 1 ? running : slot(0);
      if (z + 1 < length_) {
        if (place > 0) greatest(running, before, slot(place));
        continue;
      }

      const bool ends_block = place + 1 == length_;
      const Key* suffix = slot(ends_block ? place : place + 1);
      if (short_rows_) {
        stream_.loops.join(stream_.pass.code, running, before, slot(place), suffix, results, false, count, ahead);
        stream_.write_rows(out, tile.begin + Index3{z + 1 - length_, 0, 0}, tile.extent(2), rows, results, pitch_);
      } else {
        for (Index y = 0, at = 0; y < rows; ++y, at += pitch_) {
          const Index3 first = tile.begin + Index3{z + 1 - length_, y, 0};
          const bool streams = stream_.takes_stream(out, first, tile.extent(2));
          stream_.foresee(out, {first + Index3{1, 0, 0}, first + Index3{2, 1, tile.extent(2)}});
          stream_.loops.join(stream_.pass.code, running + at, before + at, slot(place) + at, suffix + at,
                             streams ? out.out.at<Key>(first) : results, streams, tile.extent(2), ahead);
          if (!streams) stream_.write(out, first, tile.extent(2), results);
        }
      }
      for (Index i = length_ - 2; ends_block && i > 0; --i) greatest(slot(i), slot(i), slot(i + 1));
    }
  }

  ChordProgram widening_;
  Index length_;
  bool short_rows_;
  Index pitch_;
  Index slice_cells_;
};

}  // namespace

OperationPtr plan_box_lines(const Pass& pass) {
  Pass turned = pass;
  if (pass.order(pass.window.reach()).extent(0) == 1) turned.order = pass.order.outer_swapped();
  return visit_size(size_of(pass.in_type),
                    [&]<class Key>(Key) -> OperationPtr { return std::make_shared<BoxLines<Key>>(turned); });
}

}  // namespace tessella::detail
