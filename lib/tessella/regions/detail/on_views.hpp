#pragma once

#include "tessella/regions/detail/levels/threshold.hpp"
#include "tessella/regions/detail/table/measurement.hpp"

// The region operations on a host program's arrays, which have any strides and may overlap.
namespace tessella::detail {

/// The grid of which the array is the one block.
RegionGrid grid_of(const Space& space, const Array& array, const Boundary& boundary);

/// Runs an operation on packed arrays, and copies those that are not. Throws unless all have the grid's shape.
OperationPtr on_packed_arrays(const RegionGrid& grid, OperationPtr inner, std::span<const Array> in,
                              std::span<const Array> out);
/// The same at once, without an output. Returns the results.
std::vector<double> run_on_packed_arrays(const RegionGrid& grid, OperationPtr inner, std::span<const Array> in);

RegionTable measure_arrays(const Space& space, std::span<const Array> in, const MeasureOptions& options);
OperationPtr plan_selection(const RegionGrid& grid, std::span<const Array> in, const RegionTest& keep,
                            const MeasureOptions& options);
/// Its results are the levels. It may have no output.
OperationPtr plan_threshold(const RegionGrid& grid, const ThresholdOptions& options);
/// `reduce(sample, statistics)` for all of an array's cells.
double reduce_array(const Space& space, const Array& in,
                    const std::function<double(const Sample&, const Statistics&)>& reduce);

}  // namespace tessella::detail
