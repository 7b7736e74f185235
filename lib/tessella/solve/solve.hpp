#pragma once
#include "tessella/core/plan.hpp"
#include "tessella/solve/detail/host_arrays.hpp"

// These need the target tessella::solve, and wait for their results.
namespace tessella {

/// The equations of `solve` for one conductivity and one set of options, set up once for many sources. It has copied
/// what it needs of the coefficients. Copies share its memory, so they must not solve at the same time.
class SolvePlan {
 public:
  explicit SolvePlan(std::shared_ptr<detail::HostSolver> solver) : solver_(std::move(solver)) {}

  /// As `tessella::solve`, on the planned instance, for any `u` of the planned shape.
  template <class U, class Source>
  SolveResult run(const U& u, const Source& source) const {
    const detail::ProfilingRegion region("tessella::solve");
    static_assert(std::is_floating_point_v<typename U::value_type> && !std::is_const_v<typename U::value_type>,
                  "tessella: the unknown must be a View of float or double");
    return solver_->solve(u, source);
  }

  /// The most memory that it has held so far. The first solve takes most of it.
  std::size_t peak_bytes() const { return solver_->peak_bytes(); }

 private:
  std::shared_ptr<detail::HostSolver> solver_;
};

/// Plans `solve` for an unknown like `u`, whose cells it does not touch. It reads those of `k` and of the options, and
/// throws Error, with the cell, for a conductivity or a reaction that is negative or not finite.
template <class Exec, class U, class K>
SolvePlan plan_solve(const Exec& exec, const U& u, const K& k, const SolveOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_solve");
  detail::check_views<Exec, K, U>();
  return SolvePlan(std::make_shared<detail::HostSolver>(detail::erase_space(exec), detail::erase_view(u),
                                                        detail::erase_view(k), options));
}

/// Finds u with -div(k grad u) + c u = source, from u's values as a first guess.
///
/// A face between cells has the harmonic mean of their k, and an outer face its cell's. Cells with k = 0 and c = 0 keep
/// their value. A region that has nothing fixed and no reaction keeps its mean. `u` is float or double; `k` and
/// `source` are other Views of its shape, of any type. Throws Error, and leaves u as it was, if there is no solution or
/// the iteration does not converge.
///
/// With Boundary::ghosts, the nearest ghosts of `u` are fixed values, and those of `k` take part in the means. The
/// other Views may have the interior's shape.
template <class Exec, class U, class K, class Source>
SolveResult solve(const Exec& exec, const U& u, const K& k, const Source& source, const SolveOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::solve");
  detail::check_views<Exec, Source, U>();
  return tessella::plan_solve(exec, u, k, options).run(u, source);
}

/// The tortuosity factor of the cells that are not 0, between fixed faces on an axis, counted as the View's arguments
/// are.
template <class Exec, class In>
TortuosityResult tortuosity(const Exec& exec, const In& pores, int axis, const TortuosityOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::tortuosity");
  detail::check_view<Exec, In>();
  return detail::tortuosity_of(detail::erase_space(exec), detail::erase_view(pores), axis, options);
}

}  // namespace tessella
