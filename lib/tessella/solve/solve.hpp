#pragma once
#include "tessella/core/plan.hpp"
#include "tessella/solve/detail/diffusion.hpp"

namespace tessella {

/// Finds u with -div(k grad u) = source, by conjugate gradients from u's values, and waits for the result.
///
/// A face between cells has the harmonic mean of their k, and an outer face its cell's. Cells with k = 0 keep their
/// value. A region that touches no fixed face keeps its mean. `u` is float or double; `k` and `source` are other
/// Views of its shape, of any type. Throws Error, and leaves u as it was, if there is no solution or the iteration does
/// not converge. Needs the target tessella::solve.
///
/// With Boundary::ghosts, the nearest ghosts of `u` are fixed values, and those of `k` take part in the means. `source`
/// may have the interior's shape.
template <class Exec, class U, class K, class Source>
SolveResult solve(const Exec& exec, const U& u, const K& k, const Source& source, const SolveOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::solve");
  detail::check_views<Exec, K, U>();
  detail::check_views<Exec, Source, U>();
  static_assert(std::is_floating_point_v<typename U::value_type>,
                "tessella: the unknown must be a View of float or double");
  constexpr int rank = detail::rank_of<U>;
  const detail::Space space = detail::erase_space(exec);
  const detail::Array unknown = detail::erase_view(u);
  const detail::Diffusion problem{unknown,
                                  detail::erase_view(k),
                                  detail::erase_view(source),
                                  detail::BoundaryAccess::rules(options.boundary, rank),
                                  options.spacing.padded(rank, 1, "the spacing"),
                                  options.tolerance,
                                  options.max_iterations,
                                  options.net_source};
  if (!unknown.box.empty() && (unknown.data == problem.conductivity.data || unknown.data == problem.source.data))
    throw Error("the unknown cannot be its own conductivity or source; to lag it, pass a copy");
  const detail::DiffusionSolver solver(space, problem);
  return solver.solve(problem, unknown, space.allocate("tessella::workspace", solver.workspace_bytes()).get());
}

}  // namespace tessella
