#pragma once
#include "tessella/core/plan.hpp"
#include "tessella/morphology/detail/distance/distance.hpp"
#include "tessella/morphology/options.hpp"

// Exact Euclidean distances. The input has any type, the output is float, and they may be the same View.
// With Boundary::ghosts, a call waits for the distances, and throws Error if a cell beyond the ghosts could change
// them.
namespace tessella {
namespace detail {

template <class Exec, class In, class Out>
Plan make_distance_plan(const char* name, OperationPtr (*plan)(const Job&, const Spacing&, const FaceRules&),
                        const Exec& exec, const In& in, const Out& out, const DistanceOptions& options) {
  const Job job = make_job(exec, in, out);
  static_assert(std::is_same_v<typename Out::non_const_value_type, float>,
                "tessella: distances need an output View of float");
  const Spacing spacing = options.spacing.padded(job.in.rank, 1, "the spacing");
  const auto with_faces = [&](const Job& inner, const FaceRules& rules) { return plan(inner, spacing, rules); };
  return {name, job, plan_interior(job, BoundaryAccess::rules(options.boundary, job.in.rank), with_faces)};
}

}  // namespace detail

/// Plans `distance` for Views like these, without touching their cells. Throws what `distance` throws.
template <class Exec, class In, class Out>
Plan plan_distance(const Exec& exec, const In& in, const Out& out, const DistanceOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_distance");
  return detail::make_distance_plan("tessella::distance", detail::plan_distance, exec, in, out, options);
}

/// The distance from each cell to the nearest zero cell; infinity if there is none. `in` has any type, and `out` is
/// float. Throws Error if the shapes differ, or if a spacing is not positive and finite.
template <class Exec, class In, class Out>
void distance(const Exec& exec, const In& in, const Out& out, const DistanceOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::distance");
  detail::PlanAccess::run(tessella::plan_distance(exec, in, out, options), in, out);
}

/// Plans `local_thickness` for Views like these, without touching their cells. Throws what `local_thickness` throws.
template <class Exec, class In, class Out>
Plan plan_local_thickness(const Exec& exec, const In& in, const Out& out, const DistanceOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_local_thickness");
  return detail::make_distance_plan("tessella::local_thickness", detail::plan_local_thickness, exec, in, out, options);
}

/// For each non-zero cell, the radius of the largest open ball that covers it, is centred on a cell, and holds no zero
/// cell. Zero cells give 0. `in` has any type, and `out` is float. Throws Error if the shapes differ, or if a spacing
/// is not positive and finite.
template <class Exec, class In, class Out>
void local_thickness(const Exec& exec, const In& in, const Out& out, const DistanceOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::local_thickness");
  detail::PlanAccess::run(tessella::plan_local_thickness(exec, in, out, options), in, out);
}

}  // namespace tessella
