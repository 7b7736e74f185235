#include "tessella/solve/detail/cells.hpp"

// What can be measured on the system: its extremes, and how well the flows of each cell balance.
namespace tessella::detail {
namespace {

struct Balances : Cells {
  struct Balance {
    double net, throughput, traffic;
  };

  KOKKOS_FORCEINLINE_FUNCTION Balance balance(const Index3& cell) const {
    const double given = right[place(cell)];
    Balance sums{given, std::abs(given), 0};
    for (int face = 0; face < 6; ++face) {
      const double outer = drain(cell, face / 2, face % 2);
      const double inner = flow(cell, face / 2, face % 2);
      sums.net -= outer + inner;
      sums.throughput += std::abs(outer);
      sums.traffic += std::abs(inner);
    }
    sums.traffic += sums.throughput;
    return sums;
  }
};

struct Survey : Balances {
  Quantity quantity;

  KOKKOS_FORCEINLINE_FUNCTION double over_faces(const Index3& cell) const {
    const double sign = quantity == Quantity::highest_face ? -1 : 1;
    double least = highest<double>;
    for (int face = 0; face < 6; ++face) {
      const FaceLaw outer = law(cell, face / 2, face % 2);
      if (quantity != Quantity::weakest_link) {
        if (outer.slope > 0) least = lesser(least, sign * outer.value);
      } else if (const double conducts = outer.slope + (face % 2 == 1 ? link(cell, face / 2) : 0); conducts > 0) {
        least = lesser(least, conducts);
      }
    }
    return sign * least;
  }

  /// The cell's, or that of a ghost beside it if that is negative or not finite.
  KOKKOS_FORCEINLINE_FUNCTION double conductivity_at(const Index3& cell) const {
    for (int face = 0; face < 6; ++face) {
      if (edges.axes[face / 2].rule(face % 2 == 1) != Rule::ghosts || !at_face(cell, face / 2, face % 2)) continue;
      if (const double k = k_at(beyond(cell, face / 2, face % 2)); !(k >= 0 && k < highest<double>)) return k;
    }
    return k_at(cell);
  }

  KOKKOS_FORCEINLINE_FUNCTION double value(const Index3& cell) const {
    const Index i = place(cell);
    if (quantity == Quantity::conductivity) return conductivity_at(cell);
    if (quantity == Quantity::lowest_face || quantity == Quantity::highest_face || quantity == Quantity::weakest_link)
      return over_faces(cell);
    if (quantity == Quantity::source) return std::abs(right[i]);
    if (quantity == Quantity::excess_source) return correction[i];
    if (quantity == Quantity::solution) return solution[i];
    const Balance sums = balance(cell);
    if (quantity == Quantity::imbalance) return std::abs(sums.net);
    return quantity == Quantity::throughput ? sums.throughput : sums.traffic;
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const { work[2][place(cell)] = value(cell); }
};

struct Residual : Balances {
  double unit;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    work[2][place(cell)] = scale[place(cell)] * (balance(cell).net / unit);
  }
};

/// Knuth's two-sum.
struct Settle : Cells {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index i = place(cell);
    if (scale[i] == 0) return;
    const double before = solution[i];
    const double change = scale[i] * correction[i];
    const double sum = before + change;
    const double taken = sum - before;
    solution[i] = sum;
    correction[i] = ((before - (sum - taken)) + (change - taken)) / scale[i];
  }
};

struct Fluxes : Cells {
  Array face;
  int axis, side;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    *face.at<double>(cell) = drain(cell, axis, side) - law(cell, axis, side).inflow + flow(cell, axis, side);
  }
};

/// Of the first `count` places of `work[2]`, on all blocks.
Statistics gathered(const System& system, Index count, const bool* mask) {
  return system.grid->statistics(vector_of(system.work[2], count), mask, system.scratch);
}

}  // namespace

Statistics survey(const Space& space, const System& system, Quantity quantity) {
  on_grid(space, Survey{{{system}}, quantity});
  return gathered(system, system.span(), system.is_own);
}

void settle(const Space& space, const System& system) {
  on_grid(space, Settle{{system}});
  system.fill_ghosts(system.solution);
  system.fill_ghosts(system.correction);
}

void true_residual(const Space& space, const System& system, double unit) {
  on_grid(space, Residual{{{system}}, unit});
}

double face_flux(const Space& space, const System& system, int axis, int side) {
  Box3 face = system.edges.box();
  face.begin[axis] = side == 0 ? 0 : face.end[axis] - 1;
  face.end[axis] = face.begin[axis] + 1;
  face = intersection(face, system.own);
  for_cells("tessella::solve", space, face, {},
            Fluxes{{system}, packed_array(system.work[2], Type::float64, 3, face), axis, side});
  const double flux = gathered(system, face.size(), nullptr).sum;
  if (system.is_own != nullptr) fill_cells(space, vector_of(system.work[2], face.size()), 0);  // for its ghosts
  return flux;
}

}  // namespace tessella::detail
