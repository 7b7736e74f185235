#pragma once

#include "tessella/regions/detail/levels/threshold.hpp"
#include "tessella/regions/detail/packing.hpp"
#include "tessella/regions/detail/table/measurement.hpp"

// Tables, thresholds and reductions of a host program's arrays.
namespace tessella::detail {

RegionTable measure_arrays(const Space& space, std::span<const Array> in, const MeasureOptions& options);
OperationPtr plan_selection(const RegionGrid& grid, std::span<const Array> in, const RegionTest& keep,
                            const MeasureOptions& options);
/// Its results are the levels. It may have no output.
OperationPtr plan_threshold(const RegionGrid& grid, const ThresholdOptions& options);
/// `reduce(sample, statistics)` for all of an array's cells.
double reduce_array(const Space& space, const Array& in,
                    const std::function<double(const Sample&, const Statistics&)>& reduce);

}  // namespace tessella::detail
