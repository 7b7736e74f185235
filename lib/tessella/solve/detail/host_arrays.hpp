#pragma once

#include <optional>

#include "tessella/core/detail/grid/ghost_cells.hpp"
#include "tessella/solve/detail/diffusion.hpp"

// From a host program's arrays, which may have ghost cells, to the solver.
namespace tessella::detail {

class HostSolver {
 public:
  HostSolver(const Space& space, const Array& u, const Array& k, const SolveOptions& options);

  std::size_t peak_bytes() const { return solver_ ? solver_->peak_bytes() : 0; }
  /// Waits for the result.
  SolveResult solve(const AnyArray& unknown, const AnyArray& given_source);

 private:
  /// Of an array with the unknown's shape. Its ghosts get negative indices.
  Array placed(const Array& array) const;
  Array interior_of(const Array& array) const;

  Space space_;
  Array unknown_;
  Load load_;
  GhostCells ghosts_;
  std::optional<DiffusionSolver> solver_;  ///< none for a grid without cells
};

TortuosityResult tortuosity_of(const Space& space, const Array& pores, int axis, const TortuosityOptions& options);

}  // namespace tessella::detail
