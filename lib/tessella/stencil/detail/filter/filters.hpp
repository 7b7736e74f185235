#pragma once

#include <algorithm>

#include "tessella/core/detail/array/small_array.hpp"
#include "tessella/core/detail/exec/operation.hpp"
#include "tessella/core/detail/grid/edges.hpp"
#include "tessella/stencil/detail/linear/grid_kernel.hpp"

// Linear filters. The job's output is float32 or float64, and they compute in that type.
namespace tessella::detail {

struct FilterEdges {
  FaceRules rules;
  Spacing spacing;
};

inline constexpr Index highest_order = 16;

struct Gaussian {
  std::array<double, 3> sigma;
  std::array<Index, 3> order{};  ///< of the derivative
  Spacing cell{1, 1, 1};         ///< a cell's sides, in the units of sigma and of the derivative
};

void check_filter_boundary(const FaceRules& rules);

OperationPtr plan_correlation(const Job& job, const SmallArray& weights, const FilterEdges& edges);
OperationPtr plan_convolution(const Job& job, const SmallArray& weights, const FilterEdges& edges);
OperationPtr plan_gaussian(const Job& job, const Gaussian& blur, const FilterEdges& edges);

/// Weights at consecutive offsets, from `first` on, along one logical axis.
struct AxisWeights {
  int axis;
  Index first;
  std::vector<double> weights;

  /// A zero weight must not meet an infinite cell, so kernels that take every offset cannot serve.
  bool has_zero() const { return std::find(weights.begin(), weights.end(), 0.0) != weights.end(); }
};

inline Box3 reach_of(std::span<const AxisWeights> lines) {
  Box3 reach = no_reach;
  for (const AxisWeights& line : lines) {
    reach.begin[line.axis] = line.first;
    reach.end[line.axis] = line.first + std::ssize(line.weights);
  }
  return reach;
}

/// A line for each axis that is blurred, folded where it is far longer than the axis. Throws unless `blur` is valid.
std::vector<AxisWeights> gaussian_lines(const Gaussian& blur, const Edges& edges);
OperationPtr plan_lines(const Job& job, const std::vector<AxisWeights>& lines, const FilterEdges& edges);

/// One pass, with a weight for each read.
OperationPtr plan_portable_filter(const GridJob& job, const std::vector<Read>& reads,
                                  const std::vector<double>& weights);

/// All the lines in one pass on the host, with the values of a pass for each. Null unless they are short.
OperationPtr plan_ring_filter(const Job& job, const Order& order, const Edges& edges,
                              std::span<const AxisWeights> lines);

/// For an input of the output's type, with unit stride on the innermost axis of `order`. Null if the weights are too
/// many.
OperationPtr plan_axis_filter_on_device(const Space& space, const Order& order, Type type, const Edges& edges,
                                        const AxisWeights& line);

/// Two such filters in one pass over float32 cells. Null unless they are short, lie on the two inner axes of `order`,
/// and meet only faces that copy cells.
OperationPtr plan_plane_filter_on_device(const Space& space, const Order& order, const Edges& edges,
                                         const AxisWeights& first, const AxisWeights& second);

}  // namespace tessella::detail
