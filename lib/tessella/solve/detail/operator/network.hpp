#pragma once

#include "tessella/solve/detail/lists/kernels.hpp"
#include "tessella/solve/detail/operator/finite_volumes.hpp"

namespace tessella::detail::solver {

/// The finite volumes, as kernels see them. Flows and sources are those of a whole cell's unit of volume.
struct Network : NodeRanges {
  explicit Network(const FiniteVolumes& volumes);

  KOKKOS_FORCEINLINE_FUNCTION const Node& node_at(const Index3& cell) const {
    return nodes(cell[0] - corner[0], cell[1] - corner[1], cell[2] - corner[2]);
  }
  KOKKOS_FORCEINLINE_FUNCTION bool is_at_face(const Index3& cell, int face) const {
    return cell[face / 2] == (face % 2 == 0 ? 0 : last[face / 2]);
  }
  /// A mirror cuts its cells in half, which keeps the system symmetric. This is the part left, ignoring one axis.
  KOKKOS_FORCEINLINE_FUNCTION double volume_fraction(const Index3& cell, int without = -1) const {
    double part = 1;
    if (mirrors == 0) return part;
    TESSELLA_UNROLL
    for (int face = 0; face < 6; ++face)
      part *= (mirrors >> face & 1) != 0 && face / 2 != without && is_at_face(cell, face) ? 0.5 : 1;
    return part;
  }
  KOKKOS_FORCEINLINE_FUNCTION double resistance_of(Node node) const {
    return resistances.data() != nullptr ? resistances(node) : resistance;
  }
  KOKKOS_FORCEINLINE_FUNCTION double reaction_of(const Index3& cell, Node node) const {
    return (reactions.data() != nullptr ? reactions(node) : reaction) * volume_fraction(cell);
  }

  /// Calls `visit(face, node, conductance)` for the six neighbours of an unknown. Each finds the same conductance.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_link(const Index3& cell, const Visit& visit) const {
    if (resistances.data() != nullptr || mirrors != 0) return each_link<false>(cell, visit);
    each_link<true>(cell, visit);
  }

  PackedVolume<const Node> nodes;
  Index3 corner, last;
  Index3 steps;  ///< between the map's cells; 0 on an axis along which nothing flows
  Line<double> resistances, reactions;
  double resistance, reaction;
  /// By the axis, and the node that it leads to; the last is for any cell. Unless the resistances are uniform, it is
  /// still to be divided by those of its ends.
  double conductances[3][first_fixed + 1] = {};
  unsigned mirrors = 0;  ///< a bit for each face

 private:
  /// A CPU would mispredict the branches, and a GPU is slow to index its arguments.
  KOKKOS_FORCEINLINE_FUNCTION double conductance_to(Node other, int face) const {
    const auto& by_node = conductances[face / 2];
    if constexpr (is_host_code) return by_node[lesser(other, first_fixed)];
    return other >= first_fixed ? by_node[first_fixed] : (other == wall ? 0 : by_node[first_face + face]);
  }

  template <bool IsPlain, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_link(const Index3& cell, const Visit& visit) const {
    const Node* const own = &node_at(cell);
    TESSELLA_UNROLL
    for (int face = 0; face < 6; ++face) {
      const Node other = own[face % 2 == 0 ? -steps[face / 2] : steps[face / 2]];
      double conductance = conductance_to(other, face);
      if constexpr (!IsPlain) {
        if (resistances.data() != nullptr) conductance /= resistances(*own) + resistances(other);
        conductance *= volume_fraction(cell, face / 2);
      }
      visit(face, other, conductance);
    }
  }
};

}  // namespace tessella::detail::solver
