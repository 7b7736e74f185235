#pragma once
#include "tessella/solve/detail/diffusion.hpp"

// The finite-volume system A u = b of a diffusion problem, without a matrix. It is scaled to S A S y = S b, u = S y,
// with a unit diagonal, which is Jacobi's preconditioner at no cost in an iteration.
namespace tessella::detail {

class Seams;

/// All in memory order. The vectors are packed, and begin at the first cell of `own`. If that is a share of the grid,
/// they and the conductivity have a margin of one plane before and after it.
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
  double* right;
  double* solution;
  double* work[3];
  /// Each cell's region, as one of its cells; or `anchored` if the region touches a fixed face.
  Index* regions;

  static constexpr Index anchored = -1;
  static constexpr int vectors = 10;

  Index margin() const { return split < 0 ? 0 : stride[split]; }
  /// A vector with its margins, in logical order.
  Array padded(double* vector) const;
  /// Fetches a vector's margins from the shares beside this one. `meanwhile` must not read them.
  void fill_margins(double* vector, const std::function<void()>& meanwhile = {}) const;
  /// Over all shares.
  double total(double own_part) const;
};

/// Fills the vectors, and leaves b in `work[2]`. Throws if a conductivity is negative or not finite.
Seams assemble(const Space& space, const System& system);
/// y = S A S x
void multiply(const Space& space, const System& system, double* x, double* y);
/// y = x / S, and 0 where S is.
void unscale(const Space& space, const System& system, const double* x, double* y);
/// Makes `solution` hold u, with the means that the regions began with.
void finish(const Space& space, const System& system, const Seams& seams);
/// Writes the outward flux of each cell of a face to `work[0]`, and returns their number.
Index face_fluxes(const Space& space, const System& system, int axis, int side);

struct Picks {
  double* values;
  const Index* places;
  double* picked;
};
/// Copies the values at `count` places to `picked`, or `back`.
void pick(const Space& space, const Picks& picks, Index count, bool back);

}  // namespace tessella::detail
