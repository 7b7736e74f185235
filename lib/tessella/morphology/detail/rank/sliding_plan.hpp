#pragma once

#include <cstdint>
#include <vector>

#include "tessella/morphology/detail/plan/pass.hpp"

namespace tessella::detail {

/// A run of members along an axis, by the places in a padded tile of its first cell and of the cell behind its last.
struct alignas(8) ChordEnds {
  std::int32_t begin;
  std::int32_t end;
};

/// How a window slides through a tile, in memory order. It goes to and fro along `axes[0]`, where a line costs
/// least, turns along `axes[1]`, and begins anew at each index of `axes[2]`.
struct Slide {
  Index3 axes;
  Index3 tile;
  Index3 padded;  ///< the tile with its halo, whose cells are numbered row by row
  Index3 stride;
  std::vector<ChordEnds> chords[2];  ///< along the first two of `axes`
};

Slide plan_slide(const Pass& pass);

}  // namespace tessella::detail
