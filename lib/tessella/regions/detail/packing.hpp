#pragma once

#include "tessella/regions/detail/block.hpp"

// From a host program's arrays, which have any strides and may overlap, to the packed ones that region operations take.
namespace tessella::detail {

/// The grid of which the array is the one block.
RegionGrid grid_of(const Space& space, const Array& array, const Boundary& boundary);

/// Runs an operation on packed arrays, and copies those that are not. Throws unless all have the grid's shape.
OperationPtr on_packed_arrays(const RegionGrid& grid, OperationPtr inner, std::span<const Array> in,
                              std::span<const Array> out);
/// The same at once, without an output. Returns the results.
std::vector<double> run_on_packed_arrays(const RegionGrid& grid, OperationPtr inner, std::span<const Array> in);

}  // namespace tessella::detail
