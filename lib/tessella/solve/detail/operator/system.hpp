#pragma once

#include <charconv>

#include "tessella/solve/detail/operator/regions.hpp"

namespace tessella::detail::solver {

/// A number for each node, as the sum of two. Where k is high, neighbours differ by less than one double can show.
struct Solution {
  Vector high, low;
};

/// How well the flows of the unknowns balance. The sums are without signs, over the whole grid. Where a reaction far
/// outweighs a cell's links, only the part that those can carry away counts.
struct Balance {
  double imbalance;   ///< each cell's source less its outflow
  double throughput;  ///< the sources less the reactions, and the flows to all that is fixed
  double traffic;     ///< the same with all flows
  double reacting;    ///< the sources of the cells that have a reaction
  double range;       ///< of the unknowns
};

/// With z a correction, p a direction and r a residual: z·Az, p·Az, z·r and p·r.
struct Products {
  double z_az, p_az, z_r, p_r;
};

/// The equations A u = b of one solve, for u in a unit that brings it near 1. All calls are collective. They take
/// vectors whose ghosts are filled, and leave the solution's so.
class System {
 public:
  /// Throws if there is no solution, or a number that is not finite. It overwrites the solution and the scratch.
  System(const FiniteVolumes& volumes, const Regions& regions, const Load& load, Solution solution, Vector scratch);

  const FiniteVolumes& volumes() const { return volumes_; }
  /// Of the values that are fixed.
  double fixed_range() const { return fixed_.most - fixed_.least; }

  /// Puts the unknowns in the middle of the fixed values, and those that float at 0.
  void start() const;
  /// The correction from there to the first guess, less the means of the regions that float.
  void aim_at_guess(const Vector& correction) const;
  /// Leaves b - A u in `residual`. It is taken from differences of u, so it has no cancellation.
  Balance balance(const Vector& residual) const;
  Products products(const Vector& correction, const Vector& direction, const Vector& residual) const;
  /// Makes the direction a times the correction plus b times itself, and adds it to the solution.
  void advance(double a, const Vector& correction, double b, const Vector& direction) const;
  /// The outward flux through a face in memory order, in the solver's units.
  double flux(int face) const;
  /// The same in the problem's.
  double given_flux(int face) const;
  /// Gives each floating region the mean that it began with, and writes the unknowns. It ends the solve,
  /// and throws if one would not be finite.
  void finish(const Array& out) const;

 private:
  void choose_unit();
  void assemble_sources(const Load& load);
  void require_no_net_source(double precision, double noise) const;

  const FiniteVolumes& volumes_;
  const Regions& regions_;
  Edges edges_;
  CellValues start_, source_;
  std::array<CellValues, 6> face_factors_;  ///< in memory order
  Solution solution_;
  Vector scratch_;
  Vector sources_;  ///< with what Neumann faces let in; empty if all are 0
  bool has_sources_ = false;
  int exponent_ = 0;  ///< from the problem's u to the solver's
  Range fixed_{0, 0};
};

/// To three digits, for a message.
inline std::string rounded(double value) {
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), value, std::chars_format::general, 3).ptr};
}

/// The least conductance that is not 0, or infinity. Collective.
double weakest_link(const FiniteVolumes& volumes);

}  // namespace tessella::detail::solver
