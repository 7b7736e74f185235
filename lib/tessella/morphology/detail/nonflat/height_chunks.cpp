#include "tessella/morphology/detail/nonflat/height_chunks.hpp"

#include <algorithm>
#include <numeric>

#include "tessella/core/tiles.hpp"

namespace tessella::detail {
namespace {

/// Below this, the tests cost more than pruning can save.
constexpr std::size_t fewest_taps_to_prune = 96;

/// Sorts into buckets of height, in linear time. The bounds are exact whatever the order, so near enough is enough.
template <class Real>
std::vector<Tap<Real>> by_descending_height(const std::vector<Tap<Real>>& taps, Real low, Real high) {
  const std::size_t buckets = taps.size() / 8;
  const double scale = high > low ? std::min(static_cast<double>(buckets - 1) / (double{high} - low), 1e300) : 0;
  const auto bucket = [&](const Tap<Real>& tap) { return static_cast<int>((double{high} - tap.height) * scale); };
  std::vector<int> starts(buckets + 1);
  for (const auto& tap : taps) ++starts[bucket(tap) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Tap<Real>> sorted(taps.size());
  for (const auto& tap : taps) sorted[starts[bucket(tap)]++] = tap;
  // A few far outliers would leave the others in one bucket.
  for (int begin = 0; const int end : starts) {
    if (end - begin > 4 * batch_taps && begin < static_cast<int>(taps.size() / 3)) {
      std::sort(sorted.begin() + begin, sorted.begin() + end,
                [](const auto& a, const auto& b) { return a.height > b.height; });
    }
    begin = end;
  }
  return sorted;
}

template <class Real>
void rank_taps(Chunk<Real>& chunk, bool prunes) {
  Real high = lowest<Real>;
  Real low = highest<Real>;
  for (const auto& tap : chunk.taps) {
    high = greater(high, tap.height);
    low = lesser(low, tap.height);
  }
  chunk.lowest_height = low;
  chunk.bounds = {high};
  if (!prunes || chunk.taps.size() < fewest_taps_to_prune) return;

  // A pruned tap costs two to three dense ones, so pruning must end within the first third.
  const std::size_t batches = chunk.taps.size() / 3 / batch_taps;
  chunk.ranked = by_descending_height(chunk.taps, chunk.lowest_height, high);
  chunk.bounds.assign(batches + 1, lowest<Real>);
  Real bound = lowest<Real>;
  for (std::size_t batch = batches + 1, end = chunk.ranked.size(); batch-- > 0; end = batch * batch_taps) {
    for (std::size_t i = batch * batch_taps; i < end; ++i) bound = greater(bound, chunk.ranked[i].height);
    chunk.bounds[batch] = bound;
  }
  chunk.ranked.resize(batches * batch_taps);
  chunk.probe = static_cast<int>(std::clamp<std::size_t>(batches / 16, 1, 4));
}

}  // namespace

bool suits_height_tiles(const Pass& pass) {
  if (pass.sums == Type::int128) return false;
  const long double huge = pass.sums == Type::float32 ? LaneCode<float>::huge : LaneCode<double>::huge;
  return !is_float(pass.out_type) || (pass.window.lowest_height() > -huge && pass.window.highest_height() < huge);
}

bool suits_short_lanes(const Pass& pass) {
  if (pass.in_type != pass.out_type || size_of(pass.in_type) > 2) return false;
  if (size_of(pass.in_type) == 1) return true;
  // An absent cell is staged as the lowest lane, which only heights of at most 0 leave there.
  const long double most = has_rule(pass.rules, Rule::ignore) ? 0 : 32767;
  return pass.window.lowest_height() >= -32767 && pass.window.highest_height() <= most;
}

template <class Real>
std::vector<Chunk<Real>> make_chunks(const Pass& pass, const Index3& most, const Index3& stride) {
  const Window window = pass.window.in_order(pass.order);
  std::vector<Chunk<Real>> chunks;
  for (const Box3 part : Tiles<3>(window.reach(), most)) {
    Chunk<Real> chunk{part, {}, {}, {}, 0, 0};
    const std::vector<Real> heights = pass.heights_in(part, not_a_number<Real>);
    chunk.taps.resize(heights.size());
    const Real* height = heights.data();
    Tap<Real>* next = chunk.taps.data();
    each_row(part, [&](const Index3& row) {
      const auto first = static_cast<std::int32_t>(dot(row - part.begin, stride));
      for (std::int32_t x = 0, length = static_cast<std::int32_t>(part.extent(2)); x < length; ++x, ++height) {
        if (!is_nan(*height)) *next++ = {first + x, *height};
      }
    });
    chunk.taps.resize(next - chunk.taps.data());
    if (chunk.taps.empty()) continue;
    rank_taps(chunk, pass.prunes);
    chunks.push_back(std::move(chunk));
  }
  std::sort(chunks.begin(), chunks.end(), [](const auto& a, const auto& b) { return a.bounds[0] > b.bounds[0]; });
  return chunks;
}

template std::vector<Chunk<float>> make_chunks(const Pass&, const Index3&, const Index3&);
template std::vector<Chunk<double>> make_chunks(const Pass&, const Index3&, const Index3&);

}  // namespace tessella::detail
