#pragma once

#include "tessella/solve/detail/operator/network.hpp"

namespace tessella::detail::solver {

/// The values of the grid's fixed faces, and what the others let in, times two to the `exponent`.
struct FaceLaws {
  double values[6] = {};
  double inflows[6] = {};  ///< over a cell's resistance
  CellValues factors[6];   ///< of both

  FaceLaws(const Edges& edges, const std::array<CellValues, 6>& given_factors, const Spacing& spacing, int exponent) {
    for (int face = 0; face < 6; ++face) {
      factors[face] = given_factors[face];
      const AxisEdges& edge = edges.axes[face / 2];
      const bool is_high = face % 2 == 1;
      const Rule rule = edge.rule(is_high);
      if (rule == Rule::ghosts || rule <= Rule::periodic) continue;
      const double value = std::ldexp(edge.value(is_high), exponent);
      if (is_fixed_face(edges, face)) {
        values[face] = rule == Rule::robin ? value / edge.weight(is_high) : value;
      } else {
        inflows[face] = (rule == Rule::robin ? value : value / 2) / (spacing[face / 2] * spacing[face / 2]);
      }
    }
  }

  /// For a cell beside that face.
  KOKKOS_FORCEINLINE_FUNCTION double value(const Index3& cell, int face) const {
    return values[face] * factors[face](cell);
  }
  KOKKOS_FORCEINLINE_FUNCTION double inflow(const Network& network, const Index3& cell, int face) const {
    if (inflows[face] == 0 || !network.is_at_face(cell, face)) return 0;
    return inflows[face] * factors[face](cell) * network.volume_fraction(cell, face / 2) /
           network.resistance_of(network.node_at(cell));
  }
};

}  // namespace tessella::detail::solver
