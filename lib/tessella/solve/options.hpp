#pragma once
#include <array>
#include <optional>

#include "tessella/core/any_array.hpp"
#include "tessella/core/boundary.hpp"
#include "tessella/core/per_axis.hpp"

namespace tessella {

/// What becomes of a source that cannot flow away, because its region has no fixed face.
enum class NetSource {
  fail,  ///< there is no solution
  drop   ///< its mean over the region is removed
};

/// The preconditioner of the conjugate gradients.
enum class SolveMethod {
  automatic,  ///< multigrid, unless the reaction outweighs each cell's links
  multigrid,
  jacobi
};

/// One number for all cells, or a View.
class Coefficient {
 public:
  Coefficient(double number = 0) : number_(number) {}
  template <class View>
  requires requires { typename View::memory_space; }
  Coefficient(const View& view) : cells_(view) {}

  double number() const { return number_; }
  const std::optional<AnyArray>& cells() const { return cells_; }

 private:
  double number_ = 0;
  std::optional<AnyArray> cells_;
};

struct SolveOptions {
  Boundary boundary{};
  PerAxis<double> spacing{};  ///< 1 by default
  double tolerance = 1e-8;    ///< for the residual
  Index max_iterations = 100'000;
  NetSource net_source = NetSource::fail;
  SolveMethod method = SolveMethod::automatic;
  Coefficient reaction{};  ///< c, which is not negative
  /// A View. Where it is not 0, u keeps its value and acts on its neighbours.
  std::optional<AnyArray> fixed{};
};

struct SolveResult {
  Index iterations = 0;
  /// The cells' imbalances over all that enters and leaves the grid. No face's flux is off by a greater part of that.
  double residual = 0;
  /// The outward flux through the low and the high face of each axis, counted as the View's arguments are.
  std::array<std::array<double, 2>, 3> flux{};
};

struct TortuosityOptions {
  Boundary boundary{};  ///< the other axes are closed, unless it makes them periodic
  PerAxis<double> spacing{};
  double tolerance = 1e-8;
};

struct TortuosityResult {
  double factor = 0;       ///< the porosity over the diffusivity; infinity if no pore joins the two faces
  double porosity = 0;     ///< with the closed pores
  double diffusivity = 0;  ///< the flux, over that through an open block
  Index iterations = 0;
};

}  // namespace tessella
