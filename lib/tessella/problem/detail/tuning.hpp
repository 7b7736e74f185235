#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tessella/core/detail/array/array.hpp"
#include "tessella/core/detail/exec/space.hpp"

// Tiles that are found by timing, and remembered by device, operation and shape.
namespace tessella::detail {

/// All zero if the default won.
std::optional<Index3> remembered_tile(const Space& space, const std::string& key);

struct Trial {
  Index3 tile;  ///< all zero for the default
  double seconds;
  bool agrees;  ///< with the default's answer
};

struct Ranking {
  std::string step;  ///< its place and kind
  std::string key;
  int rank;
  std::vector<Trial> trials;  ///< the fastest first
  Index3 winner;
  bool stored;
};

/// Plans the step with a tile, and returns what runs it once into `outputs`.
using Candidate = std::function<std::function<void()>(const Index3& tile)>;

/// Times tiles that suit an array like `outputs[0]`, and remembers the best.
Ranking rank_tiles(const Space& space, const std::string& key, const std::vector<Array>& outputs,
                   const Candidate& candidate);

}  // namespace tessella::detail
