#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/simd/vector_targets.hpp"
#include "tessella/morphology/detail/flat/key_loops.hpp"
#include "tessella/morphology/detail/rank/rank.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tessella/morphology/detail/rank/column_histograms.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

// Perreault and Hébert, "Median filtering in constant time", 2007. Each column of a tile has the histogram of its cells
// under the box, and the box's histogram slides along a row by adding one column and taking away another. A coarse
// histogram counts upper half-bytes, and for each of those a fine one counts the lower. The box's fine histograms are
// brought up to date only when they are needed. All are cumulative here, so that a search is one comparison.
HWY_BEFORE_NAMESPACE();
namespace tessella::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr int bins = 16;
using Count = std::uint16_t;
using Tag = hn::CappedTag<Count, bins>;
constexpr int lanes = hn::MaxLanes(Tag());

/// Counts the values up to each bin.
struct alignas(32) Histogram {
  Count counts[bins];

  HWY_INLINE void add(const Count* more) {
    for (int i = 0; i < bins; i += lanes) hn::Store(hn::Add(part(i), hn::LoadU(Tag(), more + i)), Tag(), counts + i);
  }
  HWY_INLINE void take(const Count* less) {
    for (int i = 0; i < bins; i += lanes) hn::Store(hn::Sub(part(i), hn::LoadU(Tag(), less + i)), Tag(), counts + i);
  }
  /// The bin of the value that has `rank` others before it.
  HWY_INLINE int bin_of(int rank) const {
    std::size_t later = 0;
    for (int i = 0; i < bins; i += lanes)
      later += hn::CountTrue(Tag(), hn::Lt(hn::Set(Tag(), static_cast<Count>(rank)), part(i)));
    return bins - static_cast<int>(later);
  }
  HWY_INLINE hn::Vec<Tag> part(int first) const { return hn::Load(Tag(), counts + first); }
};

/// The histogram of one value.
HWY_INLINE const Count* only(int bin) {
  alignas(64) static constexpr Count step[2 * bins] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
                                                       1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  return step + bins - bin;
}

// `histograms` has a row of coarse ones, and then a row of fine ones for each coarse bin. Rows lie `pitch` apart.

/// Counts a row of keys, in place of those that are `leaving` unless that is null.
void count_row(void* histograms, Index pitch, const std::uint8_t* entering, const std::uint8_t* leaving,
               Index columns) {
  auto* const coarse = static_cast<Histogram*>(histograms);
  Histogram* const fine = coarse + pitch;
  for (Index x = 0; x < columns; ++x) {
    const int key = entering[x];
    Histogram column = coarse[x];
    column.add(only(key / bins));
    fine[key / bins * pitch + x].add(only(key % bins));
    if (leaving != nullptr) {
      const int old = leaving[x];
      column.take(only(old / bins));
      fine[old / bins * pitch + x].take(only(old % bins));
    }
    coarse[x] = column;
  }
}

/// Moves the sum of `width` columns from the index `from` to `to`.
HWY_INLINE Histogram slid(const Histogram& before, const Histogram* columns, Index width, Index from, Index to) {
  Histogram sum = before;
  if (2 * (to - from) > width) {
    sum = {};
    for (Index x = to; x < to + width; ++x) sum.add(columns[x].counts);
    return sum;
  }
  for (Index x = from; x < to; ++x) {
    sum.add(columns[x + width].counts);
    sum.take(columns[x].counts);
  }
  return sum;
}

void select_row(const void* histograms, Index pitch, Index width, int rank, std::uint8_t* results, Index count) {
  const auto* const columns = static_cast<const Histogram*>(histograms);
  Histogram coarse = slid({}, columns, width, -width, 0);
  Histogram fine[bins]{};
  Index fine_at[bins];
  std::fill_n(fine_at, bins, -width);
  alignas(32) Count before[2 * bins]{};
  for (Index x = 0; x < count; ++x) {
    const int upper = coarse.bin_of(rank);
    for (int i = 0; i < bins; i += lanes) hn::Store(coarse.part(i), Tag(), before + bins + i);
    const Histogram lower = slid(fine[upper], columns + (1 + upper) * pitch, width, fine_at[upper], x);
    fine[upper] = lower;
    fine_at[upper] = x;
    results[x] = static_cast<std::uint8_t>(upper * bins + lower.bin_of(rank - before[bins + upper - 1]));
    coarse.add(columns[x + width].counts);
    coarse.take(columns[x].counts);
  }
}

}  // namespace tessella::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tessella::detail {

HWY_EXPORT(count_row);
HWY_EXPORT(select_row);

namespace {

class ColumnHistograms final : public UnaryOperation {
 public:
  explicit ColumnHistograms(const Pass& pass)
      : space_(pass.space),
        order_(pass.order),
        stream_{key_pass<Key>(pass, pass.in_type, false), pass.in_type},
        sides_(stream_.pass.reach.extents()),
        rank_(static_cast<int>(rank_among(pass.window.count(), pass.percentile))) {
    const Index3 shape = pass.order(pass.out_shape);
    tile_ = balanced_tile(shape, {1, shape[1], greater<Index>(256, 4 * sides_[2])}, space_.workers(),
                          {1, 4 * sides_[1], 256});
    pitch_ = round_up(tile_[2] + sides_[2], 4) + 2;  // an odd number of cache lines
    histograms_ = arena_.take_each(space_.workers(), histogram_bytes());
    rows_ = arena_.take_each(space_.workers(), 2 * (pitch_ + overrun_bytes));
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    const Array source = in.in_order(order_);
    const KeyTarget target{out.in_order(order_), false, {}};
    space_.for_tiles("tessella::morphology::column_histograms", target.out.box, tile_,
                     [&](const Box3& tile, int worker) {
                       march(source, target, tile, histograms_.in(workspace, worker), rows_.in<Key>(workspace, worker));
                     });
  }
  std::string algorithm() const override { return "column histograms"; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  using Key = std::uint8_t;

  std::size_t histogram_bytes() const { return (1 + 16) * pitch_ * 16 * sizeof(std::uint16_t); }

  /// Down a tile of one plane.
  void march(const Array& in, const KeyTarget& target, const Box3& tile, std::byte* histograms, Key* row) const {
    const Box3 read = reached(tile, stream_.pass.reach);
    const Index columns = read.extent(2);
    Key* const old_row = row + pitch_ + overrun_bytes;
    std::memset(histograms, 0, histogram_bytes());
    for (Index y = 0; y < read.extent(1); ++y) {
      const bool full = y >= sides_[1];
      for (Index z = 0; z < sides_[0]; ++z) {
        stream_.read(in, read.begin + Index3{z, y, 0}, columns, row);
        if (full) stream_.read(in, read.begin + Index3{z, y - sides_[1], 0}, columns, old_row);
        HWY_DYNAMIC_DISPATCH(count_row)(histograms, pitch_, row, full ? old_row : nullptr, columns);
      }
      if (y + 1 < sides_[1]) continue;
      Lookahead(in, {read.begin + Index3{sides_[0] - 1, y + 1, 0}, read.end}).fetch(static_cast<int>(columns / 64) + 2);
      HWY_DYNAMIC_DISPATCH(select_row)(histograms, pitch_, sides_[2], rank_, row, tile.extent(2));
      stream_.decode(row, tile.extent(2));
      stream_.write(target, tile.begin + Index3{0, y + 1 - sides_[1], 0}, tile.extent(2), row);
    }
  }

  Space space_;
  Order order_;
  KeyStream<Key> stream_;
  Index3 sides_;
  int rank_;
  Index3 tile_{};
  Index pitch_ = 0;
  Arena arena_;
  Arena::Parts histograms_, rows_;
};

}  // namespace

OperationPtr plan_column_histograms(const Pass& pass) { return std::make_shared<ColumnHistograms>(pass); }

}  // namespace tessella::detail
#endif
