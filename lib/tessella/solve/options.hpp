#pragma once
#include <array>

#include "tessella/core/boundary.hpp"
#include "tessella/core/per_axis.hpp"

namespace tessella {

struct SolveOptions {
  Boundary boundary{};
  PerAxis<double> spacing{};  ///< 1 by default
  double tolerance = 1e-8;    ///< of the residual's norm, relative to the right side's
  Index max_iterations = 100'000;
};

struct SolveResult {
  Index iterations = 0;
  double residual = 0;  ///< relative to the right side
  /// The outward flux through the low and the high face of each axis, counted as the View's arguments are.
  std::array<std::array<double, 2>, 3> flux{};
};

}  // namespace tessella
