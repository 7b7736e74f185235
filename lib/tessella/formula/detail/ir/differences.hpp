#pragma once

#include "tessella/formula/detail/ir/graph.hpp"
#include "tessella/formula/detail/ir/grid.hpp"

// The discrete operators of formulas, as nodes of a graph.
namespace tessella::detail {

/// The first or second derivative of a node along the axes from `first` to `last`, summed.
struct Derivative {
  int degree;
  int first, last;
  int order = 2;  ///< of accuracy
};
int central_difference(Graph& graph, const Grid& grid, int node, const Derivative& derivative);

/// div(k grad u) by the solver's finite volumes. `rules` are those of `u`, and decide only where `k` wraps or mirrors.
int div_grad(Graph& graph, const Grid& grid, int k, int u, const FaceRules& rules);

/// A unit source at a position, which has a uniform node for each of the grid's axes. Its weights are those with which
/// linear interpolation under `rules` reads the cells. It is 0 while the position lies beyond a face.
int point_source(Graph& graph, const Grid& grid, std::span<const int> position, const FaceRules& rules, bool wide);

/// The rules under which a cell beyond a face is its neighbour, or the one that `rules` wrap or mirror it to.
AxisRules copying_rules(const FaceRules& rules);

}  // namespace tessella::detail
