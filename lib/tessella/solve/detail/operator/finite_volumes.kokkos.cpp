#include "tessella/solve/detail/operator/finite_volumes.hpp"

#include <algorithm>

#include "tessella/solve/detail/operator/network.hpp"

namespace tessella::detail::solver {
namespace {

/// The flux through an outer face, in k (u - value) / h².
double face_strength(const Edges& edges, int face) {
  const AxisEdges& edge = edges.axes[face / 2];
  const bool is_high = face % 2 == 1;
  return edge.rule(is_high) == Rule::robin ? 2 * edge.weight(is_high) : 1 - edge.map(is_high).factor;
}

Edges edges_of(const Medium& medium) {
  return make_edges(medium.rules, medium.grid->shape(), medium.spacing).in_order(medium.grid->order());
}

struct StoreCoefficients {
  Coefficients coefficients;
  Network network;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Node node = network.node_at(cell);
    if (node == NodeRanges::wall) return;
    if (network.resistances.data() != nullptr) network.resistances(node) = coefficients.resistance(cell);
    if (network.reactions.data() != nullptr && node >= network.first_unknown)
      network.reactions(node) = coefficients.scaled_reaction(cell);
  }
};

struct CountChanges {
  using Value = Totals<1>;
  Coefficients coefficients;
  Network network;

  KOKKOS_FORCEINLINE_FUNCTION bool is_same(const Index3& cell) const {
    const Node node = network.node_at(cell);
    const CellKind kind = coefficients.kind(cell);
    if (is_bad(coefficients.given_conductivity(cell))) return false;
    if (coefficients.own.contains(cell) && (is_bad(coefficients.reaction(cell)) || is_nan(coefficients.fixed(cell))))
      return false;
    if (node == NodeRanges::wall) return kind == CellKind::wall;
    if (coefficients.resistance(cell) != network.resistance_of(node)) return false;
    if (node < network.first_unknown) return kind == CellKind::fixed;
    return kind == CellKind::unknown &&
           coefficients.scaled_reaction(cell) * network.volume_fraction(cell) == network.reaction_of(cell, node);
  }
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell, Value& totals) const {
    totals.add(0, is_same(cell) ? 0 : 1);
  }
};

}  // namespace

bool is_fixed_face(const Edges& edges, int face) {
  return edges.axes[face / 2].rule(face % 2 == 1) == Rule::ghosts || face_strength(edges, face) > 0;
}

Network::Network(const FiniteVolumes& volumes)
    : NodeRanges(volumes.map.ranges),
      nodes(packed_volume_of<const Node>(volumes.map.cells)),
      corner(volumes.map.cells.box.begin),
      last(volumes.edges.box().end - no_reach.end),
      steps(volumes.map.cells.stride),
      resistances(line(volumes.resistances)),
      reactions(line(volumes.reactions)),
      resistance(volumes.resistance),
      reaction(volumes.reaction) {
  const double uniform = volumes.resistances.size == 0 ? 0.5 / resistance : 1;
  for (int face = 0; face < 6; ++face) {
    const int axis = face / 2;
    const double whole = uniform / (volumes.spacing[axis] * volumes.spacing[axis]);
    if (corner[axis] == volumes.own.begin[axis]) steps[axis] = 0;
    conductances[axis][first_fixed] = steps[axis] != 0 ? whole : 0;
    conductances[axis][first_face + face] =
        face_strength(volumes.edges, face) * whole * (volumes.resistances.size == 0 ? 1 : 0.5);
    if (volumes.edges.axes[axis].rule(face % 2 == 1) == Rule::mirror && last[axis] > 0) mirrors |= 1U << face;
  }
}

FiniteVolumes::FiniteVolumes(const Medium& medium)
    : resources(medium.grid->channel()),
      marks(medium),
      edges(edges_of(medium)),
      own(edges.order(medium.grid->own())),
      given_spacing(medium.spacing),
      spacing{1, 1, 1} {
  const std::vector<Box3> boxes = given_boxes(own, edges);
  const CoefficientRanges ranges = checked_ranges(resources, marks, coefficients_of(medium), boxes);
  choose_units(medium, ranges);
  const Coefficients coefficients = coefficients_of(medium);
  map = number_nodes(resources, *medium.grid, edges, coefficients);
  resources.require_room(solver_bytes(medium, map.ranges.end) - solver_bytes(medium, 0),
                         text("the ", map.ranges.first_ghost - NodeRanges::first_fixed, " cells that conduct"));

  if (!ranges.conductivity.is_one_value() || ranges.conductivity.most == 0) resistances = zeros();
  if (!ranges.reaction.is_one_value()) reactions = zeros();
  if (resistances.size + reactions.size == 0) return;
  for (const Box3& box : boxes)
    on_cells("tessella::solve::store", resources, box, StoreCoefficients{coefficients, Network(*this)});
  if (resistances.size > 0) map.halo.fill(resistances);
}

Coefficients FiniteVolumes::coefficients_of(const Medium& medium) const {
  return {in_order(medium.conductivity, edges.order),
          in_order(medium.reaction, edges.order),
          in_order(medium.fixed, edges.order),
          medium.is_mask,
          own,
          conductivity_exponent,
          volume_exponent};
}

void FiniteVolumes::choose_units(const Medium& medium, const CoefficientRanges& ranges) {
  const double most_k = ranges.conductivity.most;
  const int length_exponent = std::ilogb(*std::min_element(medium.spacing.end() - medium.rank, medium.spacing.end()));
  conductivity_exponent = most_k > 0 ? -std::ilogb(most_k) : 0;
  volume_exponent = 2 * length_exponent + conductivity_exponent;
  double links = 0;
  for (int axis = 3 - medium.rank; axis < 3; ++axis) {
    const double side = std::ldexp(medium.spacing[axis], -length_exponent);
    spacing[edges.order.inverse().logical[axis]] = side;
    links += 2 * std::ldexp(most_k, conductivity_exponent) / (side * side);
  }
  resistance = coefficients_of(medium).resistance_at(most_k > 0 ? most_k : 1);
  reaction = std::ldexp(ranges.reaction.most, volume_exponent);
  if (reaction > 1e250) fail("the reaction is too large beside the conductivity for float64");
  is_reaction_dominant = std::ldexp(ranges.reaction.least, volume_exponent) >= links;
}

bool FiniteVolumes::matches(const Medium& medium) const {
  const Edges other = edges_of(medium);
  bool is_same = other.order == edges.order && other.box() == edges.box() && medium.spacing == given_spacing &&
                 other.order(medium.grid->own()) == own;
  for (int face = 0; face < 6; ++face) {
    is_same &= other.axes[face / 2].rule(face % 2 == 1) == edges.axes[face / 2].rule(face % 2 == 1) &&
               face_strength(other, face) == face_strength(edges, face);
  }
  const CountChanges kernel{coefficients_of(medium), Network(*this)};
  for (const Box3& box : given_boxes(own, edges))
    is_same = is_same && own_totals("tessella::solve::compare", resources.space(), box, kernel).values[0] == 0;
  return !resources.comm().any(!is_same);
}

}  // namespace tessella::detail::solver
