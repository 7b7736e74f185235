#pragma once
#include "tessella/core/plan.hpp"
#include "tessella/morphology/detail/distance/distance.hpp"
#include "tessella/morphology/options.hpp"

// Exact Euclidean distances. The input has any type, the output is float, and they may be the same View.
namespace tessella {
namespace detail {

template <class Exec, class In, class Out>
Plan make_distance_plan(OperationPtr (*plan)(const Job&, const Spacing&, const FaceRules&), const Exec& exec,
                        const In& in, const Out& out, const DistanceOptions& options) {
  const Job job = make_job(exec, in, out);
  static_assert(std::is_same_v<typename Out::non_const_value_type, float>,
                "tessella: distances need an output View of float");
  require_same_shape(job.in, job.out);
  return {job, plan(job, options.spacing.padded(job.in.rank, 1, "the spacing"),
                    BoundaryAccess::rules(options.boundary, job.in.rank))};
}

}  // namespace detail

template <class Exec, class In, class Out>
Plan plan_distance(const Exec& exec, const In& in, const Out& out, const DistanceOptions& options = {}) {
  return detail::make_distance_plan(detail::plan_distance, exec, in, out, options);
}

/// The distance from each cell to the nearest zero cell; infinity if there is none.
template <class Exec, class In, class Out>
void distance(const Exec& exec, const In& in, const Out& out, const DistanceOptions& options = {}) {
  tessella::plan_distance(exec, in, out, options).run(in, out);
}

template <class Exec, class In, class Out>
Plan plan_local_thickness(const Exec& exec, const In& in, const Out& out, const DistanceOptions& options = {}) {
  return detail::make_distance_plan(detail::plan_local_thickness, exec, in, out, options);
}

/// For each non-zero cell, the radius of the largest open ball that covers it, is centred on a cell, and holds no zero
/// cell. Zero cells give 0.
template <class Exec, class In, class Out>
void local_thickness(const Exec& exec, const In& in, const Out& out, const DistanceOptions& options = {}) {
  tessella::plan_local_thickness(exec, in, out, options).run(in, out);
}

}  // namespace tessella
