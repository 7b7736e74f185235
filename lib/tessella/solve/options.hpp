#pragma once
#include <array>

#include "tessella/core/boundary.hpp"
#include "tessella/core/per_axis.hpp"

namespace tessella {

/// What becomes of a source that cannot flow away, because its region has no fixed face.
enum class NetSource {
  fail,  ///< there is no solution
  drop   ///< its mean over the region is removed
};

struct SolveOptions {
  Boundary boundary{};
  PerAxis<double> spacing{};  ///< 1 by default
  double tolerance = 1e-8;    ///< for the residual
  Index max_iterations = 100'000;
  NetSource net_source = NetSource::fail;
};

struct SolveResult {
  Index iterations = 0;
  /// The cells' imbalances over all that enters and leaves the grid. No face's flux is off by a greater part of that.
  double residual = 0;
  /// The outward flux through the low and the high face of each axis, counted as the View's arguments are.
  std::array<std::array<double, 2>, 3> flux{};
};

}  // namespace tessella
