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
  PerAxis<double> spacing{};  ///< for Neumann faces; 1 by default
  Tile tile{};
};

}  // namespace tessella
