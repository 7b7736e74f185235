#pragma once
#include "tessella/core/detail/edges.hpp"
#include "tessella/core/detail/operation.hpp"
#include "tessella/core/detail/small_array.hpp"

// Linear filters. The job's output is float32 or float64, and they compute in that type.
namespace tessella::detail {

struct FilterEdges {
  FaceRules rules;
  Spacing spacing;
};

void check_filter_boundary(const FaceRules& rules);

OperationPtr plan_correlation(const Job& job, const SmallArray& weights, const FilterEdges& edges);
OperationPtr plan_convolution(const Job& job, const SmallArray& weights, const FilterEdges& edges);
OperationPtr plan_gaussian(const Job& job, const std::array<double, 3>& sigma, const FilterEdges& edges);

/// Weights at consecutive offsets, from `first` on, along one logical axis.
struct AxisWeights {
  int axis;
  Index first;
  std::vector<double> weights;
};

/// For an input of the output's type, with unit stride on the innermost axis of `order`. Null if the weights are too
/// many.
OperationPtr plan_axis_filter_on_device(const Space& space, const Order& order, Type type, const Edges& edges,
                                        const AxisWeights& line);

}  // namespace tessella::detail
