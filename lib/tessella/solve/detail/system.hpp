#pragma once
#include "tessella/arrays/detail/statistics.hpp"
#include "tessella/solve/detail/diffusion.hpp"

// The finite-volume system A u = b of a diffusion problem, without a matrix. It is scaled to S A S y = S b, u = S y,
// with a unit diagonal, which is Jacobi's preconditioner at no cost in an iteration.
//
// Nothing depends on the problem's units or offset: k and the spacing are brought near 1 by powers of two, and u is
// counted from the middle of the fixed faces' values. Where k is high, neighbours differ by less than a double can
// show, so u is kept as the sum of two numbers.
namespace tessella::detail {

class Seams;

/// All in memory order. The vectors are packed, and begin at the first cell of `own`. If that is a subdomain of the
/// grid, they and the conductivity have a margin of one plane before and after it.
struct System {
  Array start, conductivity, source;
  Edges edges;
  Box3 own;
  const Partition* partition;
  int split;  ///< the axis that the grid is shared out on, or -1
  double spacing[3];
  Index3 stride;
  double* links[3];  ///< to the next cell on an axis, round the grid if that is periodic; scaled once `scale` is
  double* scale;     ///< 0 for a cell that has no equation
  double* right;     ///< sources, and what Neumann faces let in
  double* solution;
  double* correction;  ///< u is reference + solution + S correction
  double* work[3];
  /// Each cell's region, as one of its cells; or `anchored` if the region touches a fixed face.
  Index* regions;
  std::byte* scratch;  ///< for `statistics`

  // These are set by `assemble`.
  double conductivity_factor = 1;
  int source_exponent = 0;
  double reference = 0;
  double face_range = 0;

  static constexpr Index anchored = -1;
  static constexpr int vectors = 11;

  Index margin() const { return split < 0 ? 0 : stride[split]; }
  /// A vector with its margins, in logical order.
  Array padded(double* vector) const;
  /// Fetches a vector's margins from the subdomains beside this one. `meanwhile` must not read them.
  void fill_margins(double* vector, const std::function<void()>& meanwhile = {}) const;
  /// Over all subdomains.
  double total(double own_part) const;
};

inline bool is_fixed(Rule rule) { return rule == Rule::dirichlet || rule == Rule::constant; }
inline Array vector_of(double* cells, Index count) {
  return packed_array(cells, Type::float64, 1, {{}, {1, 1, count}});
}

/// What `survey` can find for each cell.
enum class Quantity {
  conductivity,
  lowest_face,   ///< the value on its fixed faces, or infinity
  highest_face,  ///< or minus infinity
  weakest_link,  ///< of those that conduct, or infinity
  source,
  excess_source,  ///< which `assemble` keeps in `correction` for a while
  solution,
  imbalance,   ///< its source less its outflow, without a sign
  throughput,  ///< its source and its flow through outer faces, each without a sign
  traffic      ///< the same with all its faces
};

/// Over all subdomains. Uses `work[2]`.
Statistics survey(const Space& space, const System& system, Quantity quantity);

/// Fills the vectors, with u at the reference. Throws if the problem has no solution, or a number that it cannot have.
Seams assemble(const Space& space, System& system, const Diffusion& problem);
/// Makes the first guess the solution.
void take_guess(const Space& space, const System& system);
/// y = S A S x
void multiply(const Space& space, const System& system, double* x, double* y);
/// Moves as much of the correction into the solution as that can hold, and fetches the margins of both.
void settle(const Space& space, const System& system);
/// Writes S (b - A u) / unit to `work[2]`. It is taken from differences of u, so it has no cancellation.
void true_residual(const Space& space, const System& system, double unit);
/// The outward flux through a face, for each unit of a cell's volume and in the scaled units. Uses `work[2]`.
double face_flux(const Space& space, const System& system, int axis, int side);
/// Makes `solution` hold u, with the means that the regions began with.
void finish(const Space& space, const System& system, const Seams& seams);

struct Picks {
  double* values;
  const Index* places;
  double* picked;
};
/// Copies the values at `count` places to `picked`, or `back`.
void pick(const Space& space, const Picks& picks, Index count, bool back);

}  // namespace tessella::detail
