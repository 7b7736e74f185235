#include <algorithm>

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/core/tiles.hpp"
#include "tessella/morphology/detail/nonflat/height_blocks.hpp"

// The host's non-flat pass: stages tiles and hands their blocks to the vector loops.
namespace tessella::detail {
namespace {

template <class Lane, class Real>
HostChunk<Lane> grouped(const Chunk<Real>& chunk, Index step) {
  HostChunk<Lane> result{chunk.reach, {}, {}, {}, chunk.probe};
  for (const auto& tap : chunk.ranked) result.ranked.push_back({tap.offset, static_cast<Lane>(tap.height)});
  for (const Real bound : chunk.bounds) result.bounds.push_back(static_cast<Lane>(bound));

  // Taps are in order of offset, so each place in a group has a cursor that only moves forward.
  const auto& taps = chunk.taps;
  std::vector<std::uint8_t> taken(taps.size());
  std::array<std::size_t, largest_group> cursors{};
  for (std::size_t first = 0; first < taps.size(); ++first) {
    if (taken[first] != 0) continue;
    TapGroup<Lane> group{taps[first].offset, {static_cast<Lane>(taps[first].height)}};
    int size = 1;
    for (; size < largest_group; ++size) {
      const Index wanted = group.offset + size * step;
      std::size_t& at = cursors[size];
      while (at < taps.size() && taps[at].offset < wanted) ++at;
      if (at == taps.size() || taps[at].offset != wanted || taken[at] != 0) break;
      group.heights[size] = static_cast<Lane>(taps[at].height);
      taken[at] = 1;
    }
    result.groups[size - 1].push_back(group);
  }
  return result;
}

template <class Lane>
class HeightTiles final : public UnaryOperation {
  using Real = RealOf<Lane>;
  static constexpr bool short_lanes = std::is_integral_v<Lane>;

 public:
  explicit HeightTiles(const Pass& pass)
      : pass_(pass), direct_(pass, tables_, is_float(pass.in_type)), code_(lane_code<Real>(pass, short_lanes)) {
    const Index3 shape = pass.order(pass.out_shape);
    const Index3 element = pass.order(pass.window.reach()).extents();
    // A block is a column of vectors where the element's rows are too short to reuse loads along them.
    const bool columns = shape[1] >= block_vectors && element[2] < 8 * loops_.width;
    block_ = columns ? Index3{1, block_vectors, loops_.width} : Index3{1, 1, block_vectors * loops_.width};
    const Index3 chunk{even_length(element[0], 32), even_length(element[1], 64),
                       even_length(element[2], element[0] * element[1] == 1 ? 16384 : 256)};
    choose_tile(shape, chunk);
    const Index3 staged = tile_ + chunk - Index3{1, 1, 1};
    const Index line = 64 / sizeof(Lane);
    const Index pitch = round_up(staged[2], 2 * line) + line;  // an odd number of cache lines
    stride_ = {pitch * staged[1], pitch, 1};
    staged_bytes_ = aligned(staged[0] * stride_[0] * sizeof(Lane));
    best_bytes_ = aligned(volume(tile_) * sizeof(Lane));
    row_bytes_ = aligned(pitch * sizeof(Real));
    worker_bytes_ = staged_bytes_ + best_bytes_ + row_bytes_ + aligned(volume(tile_) / volume(block_));
    for (const auto& part : make_chunks<Real>(pass, chunk, stride_)) {
      chunks_.push_back(grouped<Lane>(part, columns ? pitch : loops_.width));
    }
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    const Direct<Real> direct = direct_.reading(in.in_order(pass_.order), tables_);
    const Array target = out.in_order(pass_.order);
    pass_.space.for_tiles("tessella::morphology::heights", target.box, tile_, [&](const Box3& tile, int worker) {
      compute(direct, target, tile, workspace + worker * worker_bytes_);
    });
  }
  std::string algorithm() const override {
    return height_tiles_name(
        std::any_of(chunks_.begin(), chunks_.end(), [](const auto& chunk) { return !chunk.ranked.empty(); }),
        short_lanes);
  }
  std::size_t workspace_bytes() const override { return worker_bytes_ * pass_.space.workers(); }

 private:
  void choose_tile(const Index3& shape, const Index3& chunk) {
    Index3 tile = pass_.order(pass_.tile);
    if (tile[2] == 0) {
      const Index cells = cache_bytes() / 4 / Index{sizeof(Lane)};
      tile[2] = std::min<Index>(shape[2], chunk[0] * chunk[1] == 1 ? 4096 : (chunk[0] > 1 ? 256 : 512));
      tile[0] = chunk[0] > 1 ? 8 : 1;
      tile[1] = chunk[2] > 256 ? 1 : round_up(cells / (tile[0] * std::max<Index>(tile[2], 64)) + 1, block_vectors);
      tile = balanced_tile(shape, tile, pass_.space.workers(), {1, block_vectors, 512});
    }
    constexpr Index3 largest{32, 256, 8192};
    for (int axis = 0; axis < 3; ++axis) {
      tile_[axis] = round_up(std::max<Index>(1, std::min({tile[axis], shape[axis], largest[axis]})), block_[axis]);
    }
    while (volume(tile_ + chunk) > Index{1} << 22 && tile_[0] > 1) tile_[0] /= 2;
  }

  Lane stage(const Direct<Real>& direct, const Box3& cells, Lane* staged, Real* row, unsigned& seen) const {
    const auto load = [&](const Index3& first, Index count, Real* to) { load_row(direct.in, first, count, to); };
    Lane top = lowest<Lane>;
    each_row(cells, [&](const Index3& first) {
      gather_row(direct.surround, first, cells.extent(2), row, load);
      top = std::max(top, loops_.encode(code_, row, staged + dot(first - cells.begin, stride_), cells.extent(2), seen));
    });
    return top;
  }

  void compute(const Direct<Real>& direct, const Array& out, const Box3& tile, std::byte* scratch) const {
    auto* staged = reinterpret_cast<Lane*>(scratch);
    auto* best = reinterpret_cast<Lane*>(scratch + staged_bytes_);
    auto* row = reinterpret_cast<Real*>(scratch + staged_bytes_ + best_bytes_);
    auto* went_dense = reinterpret_cast<bool*>(scratch + staged_bytes_ + best_bytes_ + row_bytes_);
    const Index3 best_stride{tile_[1] * tile_[2], tile_[2], 1};
    const Index3 used = tile.extents();
    const Index count = used[2];

    // Outputs beyond the tile start out highest, so that whatever they read never holds pruning back.
    each_row({{}, {used[0], tile_[1], 1}}, [&](const Index3& first) {
      Lane* lanes = best + dot(first, best_stride);
      std::fill(std::fill_n(lanes, first[1] < used[1] ? count : 0, lowest<Lane>), lanes + tile_[2], highest<Lane>);
    });
    // Those outputs read lanes that are never staged, and a NaN there would spoil the block's minimum.
    if (used != tile_) std::memset(staged, 0, staged_bytes_);
    const Box3 blocks{{}, Tiles<3>(tile, block_).counts()};
    std::fill_n(went_dense, blocks.size(), false);
    unsigned seen = 0;
    for (const HostChunk<Lane>& chunk : chunks_) {
      const Lane top = stage(direct, reached(tile, chunk.reach), staged, row, seen);
      bool* dense = went_dense;
      each_cell(blocks, [&](const Index3& block) {
        const Index3 first{block[0], block[1] * block_[1], block[2] * block_[2]};
        *dense = loops_.raise({&chunk, staged + dot(first, stride_), best + dot(first, best_stride),
                               block_[1] > 1 ? stride_[1] : 0, block_[1] > 1 ? tile_[2] : loops_.width, top, !*dense});
        ++dense;
      });
    }

    each_row(tile, [&](const Index3& first) {
      const Lane* lanes = best + dot(first - tile.begin, best_stride);
      loops_.decode(code_, lanes, row, count, out.type == Type::boolean ? 0 : lowest<Real>);
      for (Index x = 0; (seen & LaneCode<Real>::nan) != 0 && x < count; ++x) {
        row[x] = code_.result(lanes[x], seen, direct, first + Index3{0, 0, x});
      }
      store_row(out, first, count, row);
    });
  }

  Pass pass_;
  Tables tables_;
  DirectTable<Real> direct_;
  LaneCode<Real> code_;
  HeightLoops<Lane> loops_ = height_loops<Lane>();
  std::vector<HostChunk<Lane>> chunks_;
  Index3 block_{};
  Index3 tile_{};
  Index3 stride_{};
  std::size_t staged_bytes_ = 0;
  std::size_t best_bytes_ = 0;
  std::size_t row_bytes_ = 0;
  std::size_t worker_bytes_ = 0;
};

}  // namespace

OperationPtr plan_height_tiles(const Pass& pass) {
  if constexpr (has_device) {
    if (pass.space.on_device()) return plan_height_tiles_on_device(pass);
  }
  if (suits_short_lanes(pass)) return std::make_shared<HeightTiles<std::int16_t>>(pass);
  return visit_real(pass.sums, [&]<class T>(T) -> OperationPtr { return std::make_shared<HeightTiles<T>>(pass); });
}

}  // namespace tessella::detail
