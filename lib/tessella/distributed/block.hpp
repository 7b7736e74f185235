#pragma once

#include "tessella/core/per_axis.hpp"

namespace tessella {

/// Which part of a field a rank's View holds. The ranks' blocks must tile the field, and some may be empty.
struct Block {
  /// The View's outer cells at both ends of each axis, which are neither read nor written. Steps work in a copy of the
  /// rest.
  PerAxis<Index> ghosts{};
  /// The place of the first cell behind them in the whole field; 0 by default.
  PerAxis<Index> offset{};
  /// That of the whole field. Without it, the field is the ranks' blocks, one behind the other on the first axis.
  PerAxis<Index> shape{};
};

}  // namespace tessella
