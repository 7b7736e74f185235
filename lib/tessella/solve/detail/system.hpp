#pragma once
#include "tessella/arrays/detail/reduce/statistics.hpp"
#include "tessella/solve/detail/diffusion.hpp"

// The finite-volume system A u = b of a diffusion problem, without a matrix. It is scaled to S A S y = S b, u = S y,
// with a unit diagonal, which is Jacobi's preconditioner at no cost in an iteration.
//
// Nothing depends on the problem's units or offset: k and the spacing are brought near 1 by powers of two, and u is
// counted from the middle of the fixed faces' values. Where k is high, neighbours differ by less than a double can
// show, so u is kept as the sum of two numbers.
namespace tessella::detail {

class Seams;

/// All in memory order. Each vector lies as `padded` does, and its pointer is at the first cell of `own`. It has a
/// ghost cell at both ends of each axis that this rank's block does not span.
struct System {
  Array start, conductivity, source;
  Edges edges;
  Box3 own;
  Array padded;
  const Distribution* grid;
  const Exchange* exchange;
  const bool* is_own = nullptr;  ///< for each place in a vector; null if no ghosts lie between the rank's cells
  double spacing[3] = {1, 1, 1};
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

  /// The places from the first cell of `own` to its last. The residual and the product are 0 in the ghosts among them.
  Index span() const { return own.empty() ? 0 : dot(own.extents() - Index3{1, 1, 1}, padded.stride) + 1; }
  /// A vector with its ghosts.
  Array cells_of(double* vector) const { return padded.with_data(vector - padded.offset(own.begin)); }
  /// Fetches a vector's ghosts from the blocks beside this one. `meanwhile` must not read them.
  void fill_ghosts(double* vector, const std::function<void()>& meanwhile = {}) const;
  /// Sets `is_own`, if that is needed, in memory for a padded array.
  void mark_own_cells(bool* memory);
  /// Gives the conductivity its ghosts, in memory for a padded array.
  void share_conductivity(double* memory);
};

inline bool is_fixed(Rule rule) { return rule == Rule::ghosts || face_map(rule, 0).factor != 1; }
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

/// Over all blocks. Uses `work[2]`.
Statistics survey(const Space& space, const System& system, Quantity quantity);

/// Fills the vectors, with u at the reference. Throws if the problem has no solution, or a number that it cannot have.
Seams assemble(const Space& space, System& system, const Diffusion& problem);
/// Makes the first guess the solution.
void take_guess(const Space& space, const System& system);
/// y = S A S x
void multiply(const Space& space, const System& system, double* x, double* y);
/// Moves as much of the correction into the solution as that can hold, and fetches the ghosts of both.
void settle(const Space& space, const System& system);
/// Writes S (b - A u) / unit to `work[2]`. It is taken from differences of u, so it has no cancellation.
void true_residual(const Space& space, const System& system, double unit);
/// The outward flux through a face, for each unit of a cell's volume and in the scaled units. Uses `work[2]`.
double face_flux(const Space& space, const System& system, int axis, int side);
/// Makes `solution` hold u, with the means that the regions began with.
void finish(const Space& space, const System& system, const Seams& seams);

}  // namespace tessella::detail
