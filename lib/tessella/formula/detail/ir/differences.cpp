#include "tessella/formula/detail/ir/differences.hpp"

#include <limits>

namespace tessella::detail {
namespace {

/// The weight of offset `k`, from 1 to order / 2, in a central difference for the first or second derivative.
double central_weight(int derivative, int order, int k) {
  const int half = order / 2;
  double weight = (k % 2 == 1 ? 1.0 : -1.0) * (derivative == 1 ? 1.0 / k : 2.0 / (k * k));
  for (int j = 1; j <= k; ++j) weight = weight * (half - j + 1) / (half + j);
  return weight;
}

Index3 along(int axis, Index cells) {
  Index3 offset{};
  offset[axis] = cells;
  return offset;
}

int scaled(Graph& graph, double weight, int node) { return graph.apply(Op::multiply, graph.constant(weight), node); }
/// A sum without terms is -1.
int plus(Graph& graph, int sum, int term) { return sum < 0 ? term : graph.apply(Op::add, sum, term); }

/// Half of k du through the face between two cells, with the harmonic mean of their k. Both cells find the same bits.
int half_flux(Graph& graph, int k, int u, const Index3& low, const Index3& high) {
  const int a = graph.moved(k, low);
  const int b = graph.moved(k, high);
  // With the least normal number in the sum, the mean of two zeros is 0.
  const double tiny = graph[a].wide ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
  const int sum =
      graph.as_written(graph.apply(Op::add, graph.as_written(graph.apply(Op::add, a, b)), graph.constant(tiny)));
  const int mean = graph.apply(Op::multiply, a, graph.apply(Op::divide, b, sum));
  const int rise = graph.as_written(graph.apply(Op::subtract, graph.moved(u, high), graph.moved(u, low)));
  return graph.apply(Op::where, mean, graph.apply(Op::multiply, mean, rise), graph.constant(0));
}

/// The position in cells; or, while it lies beyond a face, one that no cell is near.
int place_on(Graph& graph, const Grid& grid, int axis, int position, bool wraps) {
  if (graph[position].op == Op::constant) return graph.constant(grid.index_of(axis, graph[position].value));
  grid.index_of(axis, grid.origin[axis]);  // it needs the axis's spacing and origin
  const int length = graph.constant(static_cast<double>(grid.shape[axis]));
  const int from_face = graph.apply(Op::subtract, position, graph.constant(grid.origin[axis] - grid.spacing[axis] / 2));
  int cells = graph.apply(Op::divide, from_face, graph.constant(grid.spacing[axis]));
  if (wraps) cells = graph.apply(Op::modulo, cells, length);
  const int is_outside =
      graph.apply(Op::either, graph.apply(Op::less, cells, graph.constant(0)), graph.apply(Op::less, length, cells));
  return graph.apply(Op::where, is_outside, graph.constant(-3), graph.apply(Op::subtract, cells, graph.constant(0.5)));
}

/// The two cells on one axis that share a source.
struct Shares {
  std::array<int, 2> cells;
  int weight = -1;  ///< of each cell of the axis
};

/// A ghost passes its share on to its image.
Shares shares_of(Graph& graph, const AxisEdges& edges, int index, int place, double scale) {
  const int below = graph.apply(Op::floor, place);
  const int part = graph.apply(Op::subtract, place, below);
  Shares shares{};
  for (const int side : {0, 1}) {
    const Index beyond = side == 0 ? -1 : edges.length;
    const Ghost ghost = edges.ghost(beyond);
    const int own = graph.apply(Op::add, below, graph.constant(side));
    const int is_ghost = graph.apply(Op::equal, own, graph.constant(static_cast<double>(beyond)));
    const int cell = shares.cells.at(side) =
        graph.apply(Op::where, is_ghost, graph.constant(static_cast<double>(ghost.index)), own);
    const int factor = graph.apply(Op::where, is_ghost, graph.constant(scale * ghost.factor), graph.constant(scale));
    const int share = side == 0 ? graph.apply(Op::subtract, graph.constant(1), part) : part;
    shares.weight =
        plus(graph, shares.weight,
             graph.apply(Op::multiply, graph.apply(Op::equal, index, cell), graph.apply(Op::multiply, factor, share)));
  }
  return shares;
}

}  // namespace

int central_difference(Graph& graph, const Grid& grid, int node, const Derivative& derivative) {
  const auto [degree, first, last, order] = derivative;
  const int nest = graph.add_nest({node});
  // The last axis's spacing stands outside the sum, so that on an even grid the weights inside it are exact.
  const double unit = std::pow(grid.spacing[last], degree);
  int sum = -1;
  double centre = 0;
  const auto add = [&](double weight, const Index3& offset) {
    sum = plus(graph, sum, scaled(graph, weight, graph.moved(nest, offset)));
  };
  for (int axis = first; axis <= last; ++axis) {
    grid.require_spacing(axis, grid.rank, "this derivative");
    for (int k = order / 2; k >= 1; --k) {
      const double weight = central_weight(degree, order, k) * (unit / std::pow(grid.spacing[axis], degree));
      add(degree == 1 ? -weight : weight, along(axis, -k));
      add(weight, along(axis, k));
      centre -= 2 * weight;
    }
  }
  if (degree == 2) add(centre, {});
  return graph[node].uniform() ? graph.constant(0) : scaled(graph, 1 / unit, sum);
}

int div_grad(Graph& graph, const Grid& grid, int k, int u, const FaceRules& rules) {
  if (graph[k].uniform())
    return graph.apply(Op::multiply, k, central_difference(graph, grid, u, {2, 3 - grid.rank, 2}));
  const int conductivities = graph.add_nest({k, copying_rules(rules)});
  const int values = graph.add_nest({u});
  int sum = -1;
  for (int axis = 3 - grid.rank; axis < 3; ++axis) {
    grid.require_spacing(axis, grid.rank, "div_grad");
    const int low = half_flux(graph, conductivities, values, along(axis, -1), {});
    const int high = half_flux(graph, conductivities, values, {}, along(axis, 1));
    const double weight = std::pow(grid.spacing[2] / grid.spacing[axis], 2);
    sum = plus(graph, sum, scaled(graph, weight, graph.apply(Op::subtract, high, low)));
  }
  return scaled(graph, 2 / (grid.spacing[2] * grid.spacing[2]), sum);
}

int point_source(Graph& graph, const Grid& grid, std::span<const int> position, const FaceRules& rules, bool wide) {
  const Edges edges = make_edges(rules, grid.shape, grid.spacing);
  int product = graph.constant(1);
  std::array<Shares, 3> axes{};
  for (int axis = 3 - grid.rank; axis < 3; ++axis) {
    const bool wraps = rules[axis][0].rule == Rule::periodic;
    const int place = place_on(graph, grid, axis, position[axis - (3 - grid.rank)], wraps);
    axes.at(axis) = shares_of(graph, edges.axes[axis], graph.index(axis), place, 1 / grid.spacing[axis]);
    product = graph.apply(Op::multiply, product, axes.at(axis).weight);
  }
  if (!wide) product = graph.narrowed(product);
  for (int axis = 3 - grid.rank; axis < 3; ++axis) product = graph.source(product, axis, axes.at(axis).cells);
  return product;
}

AxisRules copying_rules(const FaceRules& rules) {
  const auto copying = [](const FaceRule& face) {
    return face.rule == Rule::periodic || face.rule == Rule::mirror ? face : FaceRule{};
  };
  AxisRules result;
  for (int axis = 0; axis < 3; ++axis) result[axis] = {copying(rules[axis][0]), copying(rules[axis][1])};
  return result;
}

}  // namespace tessella::detail
