#pragma once

#include "tessella/core/plan.hpp"
#include "tessella/morphology/element.hpp"
#include "tessella/regions/detail/filters/local.hpp"
#include "tessella/regions/detail/filters/resize.hpp"

// Filters that prepare an image for a threshold. The input has any type. The Views have any layouts, and may overlap.
namespace tessella {
namespace detail {

template <class Exec, class In, class Out>
Plan make_local_plan(const char* name, bool deviation, const Exec& exec, const In& in, const Out& out,
                     const Element& element, const LocalOptions& options) {
  const Job job = make_job(exec, in, out);
  static_assert(std::is_floating_point_v<typename Out::value_type>,
                "tessella: a filter needs an output View of float or double");
  const Window window = flat_window(spec_of(element), job.shape, job.in.rank);
  const Spacing spacing = options.spacing.padded(job.in.rank, 1, "the spacing");
  const auto plan = [&](const Job& inner, const FaceRules& rules) {
    return plan_local_statistic(inner, {window, deviation, {rules, spacing}});
  };
  return {name, job, plan_interior(job, BoundaryAccess::rules(options.boundary, job.in.rank), plan)};
}

}  // namespace detail

/// Plans `local_mean` for Views like these, without touching their cells. Throws what `local_mean` throws.
template <class Exec, class In, class Out>
Plan plan_local_mean(const Exec& exec, const In& in, const Out& out, const Element& element,
                     const LocalOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_local_mean");
  return detail::make_local_plan("tessella::local_mean", false, exec, in, out, element, options);
}

/// The mean of the cells under a flat element. `out` is float or double. Throws Error if the shapes differ, if the
/// element has heights or is far longer than the array, or if the boundary is `ignore`.
template <class Exec, class In, class Out>
void local_mean(const Exec& exec, const In& in, const Out& out, const Element& element,
                const LocalOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::local_mean");
  detail::PlanAccess::run(tessella::plan_local_mean(exec, in, out, element, options), in, out);
}

/// Plans `local_std` for Views like these, without touching their cells. Throws what `local_std` throws.
template <class Exec, class In, class Out>
Plan plan_local_std(const Exec& exec, const In& in, const Out& out, const Element& element,
                    const LocalOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_local_std");
  return detail::make_local_plan("tessella::local_std", true, exec, in, out, element, options);
}

/// Their standard deviation, as numpy.std gives it. Takes and throws what `local_mean` does.
template <class Exec, class In, class Out>
void local_std(const Exec& exec, const In& in, const Out& out, const Element& element,
               const LocalOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::local_std");
  detail::PlanAccess::run(tessella::plan_local_std(exec, in, out, element, options), in, out);
}

/// Plans `resize` for Views like these, without touching their cells. Throws what `resize` throws.
template <class Exec, class In, class Out>
Plan plan_resize(const Exec& exec, const In& in, const Out& out, Resample with = Resample::linear) {
  const detail::ProfilingRegion region("tessella::plan_resize");
  const detail::Job job = detail::make_job(exec, in, out);
  return {"tessella::resize", job, detail::plan_resize(job, nullptr, with)};
}

/// Resamples the input to the output's shape. The arrays' faces coincide, and edges repeat. `out` has any type; an
/// integer is rounded and saturates. Throws Error if `mean` or `max` would make an axis longer.
template <class Exec, class In, class Out>
void resize(const Exec& exec, const In& in, const Out& out, Resample with = Resample::linear) {
  const detail::ProfilingRegion region("tessella::resize");
  detail::PlanAccess::run(tessella::plan_resize(exec, in, out, with), in, out);
}

}  // namespace tessella
