#pragma once

#include "tessella/solve/detail/operator/node_map.hpp"

namespace tessella::detail::solver {

/// Whether a face holds u to a value, and so takes whatever flux comes to it.
bool is_fixed_face(const Edges& edges, int face);

/// A medium as a network of resistors. Its matrix is never stored: a kernel finds a cell's neighbours in the map, and
/// their conductances from two resistances. All is in memory order, and in the units of `Coefficients`.
struct FiniteVolumes {
  /// Collective.
  explicit FiniteVolumes(const Medium& medium);

  /// Collective. Whether the medium gives these same equations.
  bool matches(const Medium& medium) const;
  /// A number for each node, all 0.
  Vector zeros() const { return resources.filled(map.ranges.end, 0.0); }

  Resources resources;
  CellMarks marks;
  Edges edges;
  Box3 own;
  Spacing given_spacing, spacing;
  int conductivity_exponent = 0, volume_exponent = 0;
  NodeMap map;
  Vector resistances, reactions;  ///< empty if all nodes have the same
  double resistance = 0, reaction = 0;
  bool is_reaction_dominant = false;  ///< whether it outweighs the links in each cell

 private:
  Coefficients coefficients_of(const Medium& medium) const;
  void choose_units(const Medium& medium, const CoefficientRanges& ranges);
};

}  // namespace tessella::detail::solver
