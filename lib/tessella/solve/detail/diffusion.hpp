#pragma once
#include "tessella/core/detail/exec/space.hpp"
#include "tessella/core/detail/grid/edges.hpp"
#include "tessella/distributed/detail/distribution.hpp"
#include "tessella/solve/options.hpp"

namespace tessella::detail {

struct System;

/// The arrays hold the whole grid, or this rank's block of it, in any types and layouts. Where the rules have ghosts,
/// `start` and `conductivity` hold those too.
struct Diffusion {
  Array start, conductivity, source;
  FaceRules rules;
  Spacing spacing;
  double tolerance;
  Index max_iterations;
  NetSource net_source;
  DistributionPtr distribution{};                     ///< null for a host program's arrays
  double source_terms = 0;                            ///< the mean size of those that a cell's source is the sum of
  bool single_source = source.type == Type::float32;  ///< whether the source has only a float's digits
};

/// Throws unless the boundary and the numbers can be solved with.
void check_diffusion(const Diffusion& problem);

/// A solver for one grid and boundary. It takes any arrays that are like the planned ones.
class DiffusionSolver {
 public:
  /// Of the problem's arrays, it looks only at the geometry of `start`.
  DiffusionSolver(const Space& space, const Diffusion& problem);

  std::size_t workspace_bytes() const { return arena_.bytes(); }
  /// `out` may be `problem.start`.
  SolveResult solve(const Diffusion& problem, const Array& out, std::byte* workspace) const;

 private:
  System system_of(const Diffusion& problem, std::byte* workspace) const;

  GhostCells ghosts_;
  Distribution grid_;
  Array padded_;  ///< a vector with its ghost cells
  Exchange exchange_;
  Arena arena_;
  Arena::Parts vectors_;
  Arena::Part conductivity_, mask_;
};

}  // namespace tessella::detail
