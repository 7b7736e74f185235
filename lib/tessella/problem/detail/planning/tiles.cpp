#include "tessella/problem/detail/planning/tiles.hpp"

#include <algorithm>
#include <cstring>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/exec/cache.hpp"
#include "tessella/core/detail/exec/timing.hpp"
#include "tessella/core/detail/gpu/device.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/transfer.hpp"

namespace tessella::detail {
namespace {

constexpr const char* topic = "tiles";

std::string full_key(const Space& space, const std::string& key) {
  return text(space.name(), " x ", space.workers(), " on ", hardware_of(space).name, ": ", key);
}

std::vector<Index3> candidates(const Space& space, const Array& array) {
  const Order order = memory_order(array);
  const Box3 box = order(array.box);
  const auto rows =
      space.on_device() ? std::vector<Index>{32, 64, 128, 256, 1024} : std::vector<Index>{256, 4096, 65536};
  const auto sides = space.on_device() ? std::vector<Index3>{{1, 1}, {1, 4}, {1, 8}, {4, 2}, {4, 8}, {16, 8}, {64, 16}}
                                       : std::vector<Index3>{{1, 16},   {1, 128},  {8, 8},     {8, 64},    {32, 32},
                                                             {128, 16}, {128, 64}, {1024, 32}, {1024, 128}};
  std::vector<Index3> tiles{{}};
  for (const Index row : rows) {
    for (const Index3& side : sides) {
      const Index3 tile = order.inverse()(Tiles<3>(box, {side[0], side[1], row}).shape());
      if (std::find(tiles.begin(), tiles.end(), tile) == tiles.end()) tiles.push_back(tile);
    }
  }
  return tiles;
}

/// Equal for arrays of equal values: -0 counts as 0, and all NaNs as one.
std::uint64_t digest(const Space& space, const std::vector<Array>& arrays) {
  std::uint64_t sum = 0;
  for (const Array& array : arrays) {
    Transfer transfer(space, array.in_order(memory_order(array)));
    for (const Box3 chunk : transfer.chunks(size_of(array.type))) {
      const Array piece = transfer.get(chunk);
      visit_type(array.type, [&]<class T>(T) {
        for (const T *cell = static_cast<const T*>(piece.data), *end = cell + chunk.size(); cell != end; ++cell) {
          std::uint64_t bits = is_nan(*cell) ? 1 : 0;
          if (!is_nan(*cell) && *cell != T{}) std::memcpy(&bits, cell, std::min(sizeof(T), sizeof bits));
          sum = (sum ^ sum >> 32 ^ bits) * 0x9e3779b97f4a7c15ULL + 1;
        }
      });
    }
  }
  return sum;
}

}  // namespace

std::optional<Index3> remembered_tile(const Space& space, const std::string& key) {
  if (!space.can_run()) return std::nullopt;
  const auto stored = read_cached(topic, full_key(space, key));
  Index3 tile{};
  if (!stored || stored->size() != sizeof tile) return std::nullopt;
  std::memcpy(&tile, stored->data(), sizeof tile);
  const bool valid =
      tile == Index3{} || std::all_of(tile.values, tile.values + 3, [](Index side) { return side >= 1; });
  return valid ? std::optional(tile) : std::nullopt;
}

TileRanking rank_tiles(const Space& space, const std::string& key, const std::vector<Array>& outputs,
                       const Candidate& candidate) {
  struct Trial {
    Index3 tile;
    double seconds;
    bool agrees;
  };
  std::vector<Trial> trials;
  std::uint64_t expected = 0;
  for (const Index3& tile : candidates(space, outputs[0])) {
    const auto run = candidate(tile);
    for (const Array& output : outputs) fill_cells(space, output, 1);
    run();
    const std::uint64_t answer = digest(space, outputs);
    if (tile == Index3{}) expected = answer;
    trials.push_back({tile, median_seconds(space, run, 0.05), answer == expected});
  }
  const double default_seconds = trials[0].seconds;
  std::sort(trials.begin(), trials.end(), [](const Trial& a, const Trial& b) { return a.seconds < b.seconds; });
  const Trial& best = *std::find_if(trials.begin(), trials.end(), [](const Trial& trial) { return trial.agrees; });
  const Index3 winner = best.seconds < 0.97 * default_seconds ? best.tile : Index3{};  // anything less is noise
  const auto sides = [&](const Index3& tile) {
    return std::vector(tile.values + (tile == Index3{} ? 3 : 3 - outputs[0].rank), tile.values + 3);
  };
  TileRanking ranking{.key = key, .winner = sides(winner)};
  for (const Trial& trial : trials) ranking.trials.push_back({sides(trial.tile), trial.seconds, trial.agrees});
  ranking.stored = write_cached(topic, full_key(space, key), {reinterpret_cast<const char*>(&winner), sizeof winner});
  return ranking;
}

}  // namespace tessella::detail
