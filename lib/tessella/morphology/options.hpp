#pragma once

#include "tessella/core/boundary.hpp"
#include "tessella/core/per_axis.hpp"

namespace tessella {

enum class Nan {
  propagate,  ///< a window that holds a NaN gives NaN
  skip        ///< NaNs are left out; a window of nothing else gives NaN
};

enum class Extent {
  same,  ///< the output has the input's shape
  valid  ///< only the cells whose window lies inside the input
};

struct MorphologyOptions {
  Boundary boundary{};
  Index iterations = 1;
  Nan nan = Nan::propagate;
  Extent extent = Extent::same;  ///< `dilate` and `erode` only
  bool reflect_element = true;   ///< `dilate` only: false reads f[x + (k - c)], as erosion does
  Tile tile{};
};

struct DistanceOptions {
  PerAxis<double> spacing{};  ///< 1 by default
  Boundary boundary{};        ///< periodic wraps round, constant(0) is a wall, and the others add no nearer cell
};

}  // namespace tessella
