#pragma once
#include "tessella/core/plan.hpp"
#include "tessella/morphology/detail/distance/distance.hpp"
#include "tessella/morphology/options.hpp"

// Exact Euclidean distances. The input has any type, the output is float, and they may be the same View.
namespace tessella {
namespace detail {

template <class Exec, class In, class Out>
Plan make_distance_plan(const char* name, OperationPtr (*plan)(const Job&, const Spacing&, const FaceRules&),
                        const Exec& exec, const In& in, const Out& out, const DistanceOptions& options) {
  const Job job = make_job(exec, in, out);
  static_assert(std::is_same_v<typename Out::non_const_value_type, float>,
                "tessella: distances need an output View of float");
  require_same_shape(job.in, job.out);
  return {name, job,
          plan(job, options.spacing.padded(job.in.rank, 1, "the spacing"),
               BoundaryAccess::rules(options.boundary, job.in.rank))};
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
