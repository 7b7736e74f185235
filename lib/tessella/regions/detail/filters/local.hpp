#pragma once

#include "tessella/arrays/detail/chain.hpp"
#include "tessella/morphology/detail/plan/window.hpp"
#include "tessella/stencil/detail/filter/filters.hpp"

// The mean or the standard deviation of the cells under a flat element. The sums are of distances from one cell of the
// window, in float64, so an offset in the data costs no digits.
namespace tessella::detail {

struct LocalStatistic {
  Window window;
  bool deviation;  ///< or else the mean
  FilterEdges edges;
};

/// Throws unless the element is flat and valid for an array of that shape.
Window flat_window(const ElementSpec& element, const Index3& shape, int rank);

/// The job's output is float32 or float64. `origin` is the index in the whole grid of the job's cell 0. With it, each
/// piece of a grid adds a window's cells in the same order.
OperationPtr plan_local_statistic(const Job& job, const LocalStatistic& what, const Index3& origin = {});

// Their input has the type `real`.
std::vector<Stage> box_stages(const Job& job, const LocalStatistic& what, const Index3& origin, Type real);
Stage footprint_stage(const Job& job, const LocalStatistic& what, Type real);

}  // namespace tessella::detail
