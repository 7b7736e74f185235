#include <algorithm>

#include "tessella/core/detail/array/views.hpp"
#include "tessella/morphology/detail/nonflat/height_kernel.hpp"

// The device's non-flat pass: shapes the teams and lays out the tables.
namespace tessella::detail {
namespace {

/// For one long row. A larger team stages fewer cells for each output, but all multiprocessors should have as much to
/// do.
Index threads_along(Index row, Index tiles_at_once) {
  Index best = 128;
  const auto busiest = [&](Index threads) { return ceil_div(ceil_div(row, threads), tiles_at_once) * threads; };
  for (Index threads = best; threads <= block_threads; threads += 32)
    best = busiest(threads) <= busiest(best) ? threads : best;
  return best;
}

/// Threads on each axis of a team.
Index3 team_shape(Index3 shape, const Index3& element, Index3 tile, Index tiles_at_once) {
  for (Index& length : shape.values) length = greater<Index>(length, 1);
  const Index row = ceil_div(shape[2], thread_outputs);
  if (tile[2] > 0) {
    tile[2] = std::min(row, ceil_div(tile[2], thread_outputs));
    return launchable_block(shape, tile);
  }
  const Index other_rows = shape[0] * shape[1];
  if (other_rows == 1) return {1, 1, even_length(row, threads_along(row, tiles_at_once))};
  if (element[0] * element[1] == 1 && row >= 128) return {1, 1, even_length(row, 128)};
  Index3 team{1, 1, even_length(row, element[0] > 1 && shape[0] > 1 ? 8 : 16)};
  team[1] = std::min(shape[1], element[0] > 1 ? std::max<Index>(8, block_threads / team[2] / shape[0]) : block_threads);
  team[0] = block_threads;
  return launchable_block(shape, team);
}

template <class Lanes>
class DeviceHeightTiles final : public UnaryOperation {
  using Real = typename Lanes::Real;
  using Word = typename Lanes::Word;
  using Kernel = HeightKernel<Lanes>;

 public:
  explicit DeviceHeightTiles(const Pass& pass) : pass_(pass), direct_(pass, tables_, is_float(pass.in_type)) {
    Index3 chunk = pass.order(pass.window.reach()).extents();
    team_ = team_shape(pass.order(pass.out_shape), chunk, pass.order(pass.tile),
                       Index{pass.space.workers()} * Lanes::tiles);
    // A small team takes less, so that a multiprocessor still has enough warps.
    const Index budget =
        std::clamp<Index>(volume(team_) * 224, Index{24} * 1024, team_scratch_bytes) / Index{sizeof(Word)};
    const Index3 element = chunk;
    while (lay_out(chunk) > budget && volume(chunk) > 1) {
      const int axis = chunk[0] > 1 ? 0 : (chunk[1] > 1 ? 1 : 2);
      chunk[axis] = even_length(element[axis], chunk[axis] - 1);
    }
    words_ = lay_out(chunk);
    make_tables(make_chunks<Real>(pass, chunk, stride_));
  }

  void apply(const Array& in, const Array& out, std::byte* /*workspace*/) const override {
    const Array target = out.in_order(pass_.order);
    const Tiles<3> tiles(target.box, {team_[0], team_[1], team_[2] * thread_outputs});
    const auto narrow = [](Index value) { return static_cast<int>(value); };
    const Kernel kernel{direct_.reading(in.in_order(pass_.order), tables_),
                        target,
                        lane_code<Real>(pass_, Kernel::paired),
                        tiles,
                        narrow(team_[2]),
                        narrow(team_[1]),
                        narrow(team_[0]),
                        narrow(round_up(volume(team_), 32)),
                        narrow(stride_[1]),
                        narrow(stride_[0]),
                        narrow(words_),
                        chunk_count_,
                        tables_.at<DeviceChunk<Real>>(chunks_),
                        tables_.at<TapRun>(runs_),
                        tables_.at<Word>(heights_),
                        tables_.at<Tap<Word>>(ranked_),
                        tables_.at<Real>(bounds_)};
    launch_teams<block_threads, sizeof(Word) == 4 ? 4 : 2>("tessella::morphology::heights", device_of(pass_.space),
                                                           ceil_div(tiles.size(), Lanes::tiles), kernel.threads,
                                                           words_ * Index{sizeof(Word)}, kernel);
  }
  std::string algorithm() const override { return height_tiles_name(prunes_, Kernel::paired); }

 private:
  /// Sets the staged tile's strides, and returns its words. Rows and planes go on in the bank where the threads of the
  /// one before stopped, so that a warp which spans several of them has no conflicts.
  Index lay_out(const Index3& chunk) {
    const Index row = team_[2] * thread_outputs;
    const auto padded = [](Index length, Index outputs) { return length + ((outputs - length) % 32 + 32) % 32; };
    stride_[2] = 1;
    stride_[1] = padded(row + chunk[2] - 1, row);
    stride_[0] = padded(stride_[1] * (team_[1] + chunk[1] - 1), row * team_[1]);
    return stride_[0] * (team_[0] + chunk[0] - 1);
  }

  void make_tables(const std::vector<Chunk<Real>>& parts) {
    std::vector<DeviceChunk<Real>> chunks;
    std::vector<TapRun> runs;
    std::vector<Word> heights;
    std::vector<Tap<Word>> ranked;
    std::vector<Real> bounds;
    const auto size = [](const auto& table) { return static_cast<int>(table.size()); };
    for (const Chunk<Real>& part : parts) {
      const int first_run = size(runs);
      for (auto tap = part.taps.begin(); tap != part.taps.end();) {
        const auto last = std::adjacent_find(tap, part.taps.end(),
                                             [](const auto& a, const auto& b) { return a.offset + 1 != b.offset; });
        const auto end = last == part.taps.end() ? last : last + 1;
        const TapRun& run = runs.emplace_back(TapRun{tap->offset, static_cast<int>(end - tap), size(heights)});
        heights.resize(run.first_height + round_up(run.length, slide_taps));
        std::transform(tap, end, heights.begin() + run.first_height,
                       [](const auto& one) { return Lanes::word(one.height); });
        tap = end;
      }
      chunks.push_back({part.reach, first_run, size(runs) - first_run, size(ranked), size(bounds),
                        size(part.bounds) - 1, part.probe, part.lowest_height});
      for (const auto& tap : part.ranked) ranked.push_back({tap.offset, Lanes::word(tap.height)});
      bounds.insert(bounds.end(), part.bounds.begin(), part.bounds.end());
    }
    heights.resize(round_up(size(heights), slide_taps) + heights_ahead);
    chunk_count_ = size(chunks);
    prunes_ = !ranked.empty();
    chunks_ = tables_.add(chunks);
    runs_ = tables_.add(runs);
    heights_ = tables_.add(heights);
    ranked_ = tables_.add(ranked);
    bounds_ = tables_.add(bounds);
    tables_.send(pass_.space);
  }

  Pass pass_;
  Tables tables_;
  DirectTable<Real> direct_;
  Index3 team_{};
  Index3 stride_{};
  Index words_ = 0;
  int chunk_count_ = 0;
  bool prunes_ = false;
  std::size_t chunks_ = 0, runs_ = 0, heights_ = 0, ranked_ = 0, bounds_ = 0;
};

}  // namespace

OperationPtr plan_height_tiles_on_device(const Pass& pass) {
  if (suits_short_lanes(pass)) return std::make_shared<DeviceHeightTiles<PairLanes>>(pass);
  return visit_real(
      pass.sums, [&]<class T>(T) -> OperationPtr { return std::make_shared<DeviceHeightTiles<RealLanes<T>>>(pass); });
}

}  // namespace tessella::detail
