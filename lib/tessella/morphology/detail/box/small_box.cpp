#include "tessella/core/tiles.hpp"
#include "tessella/morphology/detail/box/box.hpp"
#include "tessella/morphology/detail/box/host_box.hpp"

// The host's pass for a box of sides up to 3. One loop takes a new row through all three axes: it meets the rows before
// it in the first-level cache, and the planes before it in the second.

namespace tessella::detail {
namespace {

template <class Key>
class SmallBox final : public HostBox<Key, SmallBox<Key>> {
  using Base = HostBox<Key, SmallBox>;
  using Base::order_, Base::space_, Base::stream_, Base::tile_, Base::arena_, Base::scratch_;
  friend Base;

 public:
  explicit SmallBox(const Pass& pass) : Base(pass), sides_(stream_.pass.reach.extents()) {
    const Index3 shape = order_(pass.out_shape);
    tile_ = order_(pass.tile);
    if (tile_[2] == 0) {
      const Index row = even_length(shape[2], longest_row);
      const Index rows =
          sides_[0] == 1 ? shape[1] : cache_bytes() / 4 / (sides_[0] * padded_length(row) * Index{sizeof(Key)});
      tile_ = balanced_tile(shape, {shape[0], rows, row}, space_.workers(), {16, 16, 1024});
    }
    tile_ = Tiles<3>({{}, shape}, tile_).shape();
    tile_[2] = lesser(tile_[2], longest_row);
    pitch_ = padded_length(tile_[2]);
    if (sides_[0] > 1) tile_[1] = lesser(tile_[1], (Index{1} << 20) / pitch_);
    scratch_ = arena_.take_each(space_.workers(),
                                (own_rows + (sides_[0] > 1 ? sides_[0] * tile_[1] : 1)) * pitch_ * sizeof(Key));
  }

  std::string algorithm() const override { return small_box_name; }

 private:
  static constexpr Index line = 64 / sizeof(Key);
  static constexpr Index longest_row = 4096 / sizeof(Key);
  /// The staged row, the results, and a ring of three.
  static constexpr Index own_rows = 5;

  /// With a cache line before the cells and two after them, in an odd number of lines.
  static Index padded_length(Index cells) { return round_up(cells, 2 * line) + 3 * line; }

  void march(const Array& in, const KeyTarget& out, const Box3& tile, Key* scratch) const {
    const Box3 read = reached(tile, stream_.pass.reach);
    Key* const staged = scratch + line + stream_.pass.reach.begin[2];
    Key* const results = scratch + pitch_;
    // A ring has a slot for each cell of the side, so a short side reads its newest slot again.
    const auto turn = [](Key*(&ring)[3], Index side) { std::rotate(ring, ring + side - 1, ring + side); };
    Key* rows[3] = {scratch + 2 * pitch_, scratch + 3 * pitch_, scratch + 4 * pitch_};
    Key* planes[3];
    for (Index i = 0; i < 3; ++i) planes[i] = scratch + (own_rows + i % sides_[0] * tile_[1]) * pitch_;

    for (Index z = 0; z < read.extent(0); ++z, turn(planes, sides_[0])) {
      for (Index y = 0; y < read.extent(1); ++y, turn(rows, sides_[1])) {
        const Index3 first = read.begin + Index3{z, y, 0};
        const Index3 made{z + 1 - sides_[0], y + 1 - sides_[1], 0};
        const Index place = sides_[0] > 1 ? greater<Index>(made[1], 0) * pitch_ : 0;
        stream_.read(in, first, read.extent(2), staged);
        const Index3 cell = tile.begin + made;
        const bool stores = made[0] >= 0 && made[1] >= 0;
        const bool streams = stores && stream_.takes_stream(out, cell, tile.extent(2));
        if (stores) stream_.foresee(out, {cell + Index3{0, 1, 0}, cell + Index3{1, 2, tile.extent(2)}});
        SmallBoxRow<Key> row{
            {},      {},
            {},      streams ? out.out.at<Key>(cell) : results,
            streams, in.at<Key>(first + (read.extent(1) > 1 ? Index3{0, 2, 0} : Index3{0, 0, tile_[2]}))};
        for (int i = 0; i < 3; ++i) {
          row.keys[i] = staged + (i < sides_[2] ? i : 0);
          row.rows[i] = rows[i < sides_[1] ? i : 0];
          row.planes[i] = planes[i < sides_[0] ? i : 0] + place;
        }
        stream_.loops.small_box(stream_.pass.code, row, tile.extent(2));
        if (stores && !streams) stream_.write(out, cell, tile.extent(2), results);
      }
    }
  }

  Index3 sides_;

  Index pitch_;
};

}  // namespace

OperationPtr plan_small_box(const Pass& pass) {
  if constexpr (has_device) {
    if (pass.space.on_device()) return plan_small_box_on_device(pass);
  }
  return visit_size(size_of(pass.in_type),
                    [&]<class Key>(Key) -> OperationPtr { return std::make_shared<SmallBox<Key>>(pass); });
}

}  // namespace tessella::detail
