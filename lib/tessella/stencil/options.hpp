#pragma once

#include "tessella/core/boundary.hpp"
#include "tessella/core/per_axis.hpp"

namespace tessella {

struct StencilOptions {
  PerAxis<double> spacing{};  ///< for Neumann faces; 1 by default
  Tile tile{};
};

struct FilterOptions {
  Boundary boundary{};
  PerAxis<double> spacing{};  ///< for Neumann faces and `physical`; 1 by default
  Tile tile{};
  PerAxis<Index> order{};  ///< `gaussian` only: of the derivative; 0 by default
  bool physical = false;   ///< `gaussian` only: whether sigma and the derivatives are in the units of `spacing`
};

}  // namespace tessella
