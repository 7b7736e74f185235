#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tessella/core/detail/array/array.hpp"
#include "tessella/core/detail/exec/space.hpp"
#include "tessella/problem/report.hpp"

// Tiles that are found by timing, and remembered by device, operation and shape.
namespace tessella::detail {

/// All zero if the default won.
std::optional<Index3> remembered_tile(const Space& space, const std::string& key);

/// Plans the step with a tile, and returns what runs it once into `outputs`.
using Candidate = std::function<std::function<void()>(const Index3& tile)>;

/// Times tiles that suit an array like `outputs[0]`, and remembers the best.
TileRanking rank_tiles(const Space& space, const std::string& key, const std::vector<Array>& outputs,
                       const Candidate& candidate);

}  // namespace tessella::detail
