#include <utility>

#include "tessella/core/detail/grid/folding.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/stencil/detail/filter/filters.hpp"

// The weights of a Gaussian and of its derivatives.
namespace tessella::detail {
namespace {

constexpr double widest_sigma = 1e5;

/// The probabilists' Hermite polynomial: the nth derivative of exp(-x² / 2) is that function times He(n, -x).
double hermite(Index order, double x) {
  double before = 0;
  double value = 1;
  for (Index n = 0; n < order; ++n) before = std::exchange(value, x * value - static_cast<double>(n) * before);
  return value;
}

/// `sigma` is in cells, and `cell` is a cell's side in the derivative's unit.
AxisWeights gaussian_line(int axis, double sigma, Index order, double cell, const AxisEdges& edges) {
  const auto radius = static_cast<Index>(std::floor(4 * sigma + 0.5));
  const OffsetFolding folding(edges);
  const bool needs_symmetry = edges.low == Rule::dirichlet && edges.high == Rule::dirichlet;
  const bool folds = radius > 2 * edges.length && !(needs_symmetry && order % 2 == 1);
  const Index kept = folds ? lesser(radius, folding.limit()) : radius;
  AxisWeights line{axis, -kept, std::vector<double>(2 * kept + 1)};
  double sum = 0;
  for (Index d = -radius; d <= radius; ++d) {
    const double x = static_cast<double>(d) / sigma;
    const double bell = std::exp(-0.5 * x * x);
    line.weights[kept + (kept < radius ? folding(d) : d)] += bell * hermite(order, x);
    sum += bell;
  }
  for (double& weight : line.weights) weight /= sum * std::pow(sigma * cell, order);
  return line;
}

}  // namespace

std::vector<AxisWeights> gaussian_lines(const Gaussian& blur, const Edges& edges) {
  std::vector<AxisWeights> lines;
  for (int axis = 0; axis < 3; ++axis) {
    const double sigma = blur.sigma[axis] / blur.cell[axis];
    const Index order = blur.order[axis];
    if (!(sigma >= 0 && sigma <= widest_sigma))
      fail("sigma runs from 0 to ", widest_sigma, " cells, but it is ", sigma);
    if (order < 0 || order > highest_order) fail("an order runs from 0 to ", highest_order, ", but it is ", order);
    if (sigma < 0.125 && order > 0) fail("a derivative needs a sigma of at least 0.125 cells, but it is ", sigma);
    if (sigma >= 0.125) lines.push_back(gaussian_line(axis, sigma, order, blur.cell[axis], edges.axes[axis]));
  }
  if (lines.empty()) lines.push_back({2, 0, {1}});
  return lines;
}

OperationPtr plan_gaussian(const Job& job, const Gaussian& blur, const FilterEdges& edges) {
  return plan_lines(job, gaussian_lines(blur, make_edges(edges.rules, job.shape, edges.spacing)), edges);
}

}  // namespace tessella::detail
