#pragma once

#include "tessella/regions/detail/block.hpp"
#include "tessella/regions/detail/types.hpp"

// The operations that spread grey values. They take a rank's packed blocks, and the output overlaps no input.
namespace tessella::detail {

/// The inputs are the seed and the mask, and the output has their `common_type`.
OperationPtr plan_reconstruction(const RegionGrid& grid, Type seed, Type mask, int connectivity, bool erodes);

/// The output has the input's type.
OperationPtr plan_hole_filling(const RegionGrid& grid, Type type, int connectivity);

/// Throws unless it is finite and not negative.
void check_height(double height);
/// The output is bool.
OperationPtr plan_extrema(const RegionGrid& grid, Type type, int connectivity, double height, bool minima);

struct Watershed {
  Type input, markers;
  Type output;  ///< the markers' type, or for bool markers any integer's
  int connectivity;
  bool descends;
};
/// The inputs are the relief, the markers and maybe a mask.
OperationPtr plan_watershed(const RegionGrid& grid, const Watershed& what);

}  // namespace tessella::detail
