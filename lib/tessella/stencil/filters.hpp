#pragma once
#include "tessella/core/plan.hpp"
#include "tessella/stencil/detail/filter/filters.hpp"
#include "tessella/stencil/options.hpp"

// Linear filters, with scipy.ndimage's conventions. The input has any type. The output is float or double, and the sums
// are computed in that type. They may be the same View. Weights are a host View, which is copied.
namespace tessella {
namespace detail {

inline void require_no_gaussian_options(const FilterOptions& options) {
  if (!options.order.empty() || options.physical) fail("only gaussian takes the options order and physical");
}

template <class Exec, class In, class Out, class Planner>
Plan make_filter_plan(const char* name, const Exec& exec, const In& in, const Out& out, const FilterOptions& options,
                      const Planner& planner) {
  const Job job = make_job(exec, in, out, options.tile);
  static_assert(std::is_floating_point_v<typename Out::value_type>,
                "tessella: a filter needs an output View of float or double");
  const Spacing spacing = options.spacing.padded(job.in.rank, 1, "the spacing");
  const auto plan = [&](const Job& inner, const FaceRules& rules) { return planner(inner, {rules, spacing}); };
  return {name, job, plan_interior(job, BoundaryAccess::rules(options.boundary, job.in.rank), plan)};
}

}  // namespace detail

/// Plans `correlate` for Views like these, without touching their cells. Throws what `correlate` throws.
template <class Exec, class In, class Out, class Weights>
Plan plan_correlate(const Exec& exec, const In& in, const Out& out, const Weights& weights,
                    const FilterOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_correlate");
  const auto planner = [&](const detail::Job& job, const detail::FilterEdges& edges) {
    detail::require_no_gaussian_options(options);
    return plan_correlation(job, *detail::copy_small_view(weights), edges);
  };
  return detail::make_filter_plan("tessella::correlate", exec, in, out, options, planner);
}

/// out[x] = the sum over k of weights[k] in[x + k - n / 2]. `in` has any type, and `out` is float or double. Throws
/// Error if the shapes differ, if the weights are empty or have another rank, or if the boundary is `ignore`.
template <class Exec, class In, class Out, class Weights>
void correlate(const Exec& exec, const In& in, const Out& out, const Weights& weights,
               const FilterOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::correlate");
  detail::PlanAccess::run(tessella::plan_correlate(exec, in, out, weights, options), in, out);
}

/// Plans `convolve` for Views like these, without touching their cells. Throws what `convolve` throws.
template <class Exec, class In, class Out, class Weights>
Plan plan_convolve(const Exec& exec, const In& in, const Out& out, const Weights& weights,
                   const FilterOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_convolve");
  const auto planner = [&](const detail::Job& job, const detail::FilterEdges& edges) {
    detail::require_no_gaussian_options(options);
    return plan_convolution(job, *detail::copy_small_view(weights), edges);
  };
  return detail::make_filter_plan("tessella::convolve", exec, in, out, options, planner);
}

/// out[x] = the sum over k of weights[k] in[x - k + n / 2]. `in` has any type, and `out` is float or double. Throws
/// Error if the shapes differ, if the weights are empty or have another rank, or if the boundary is `ignore`.
template <class Exec, class In, class Out, class Weights>
void convolve(const Exec& exec, const In& in, const Out& out, const Weights& weights,
              const FilterOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::convolve");
  detail::PlanAccess::run(tessella::plan_convolve(exec, in, out, weights, options), in, out);
}

/// Plans `gaussian` for Views like these, without touching their cells. Throws what `gaussian` throws.
template <class Exec, class In, class Out>
Plan plan_gaussian(const Exec& exec, const In& in, const Out& out, const PerAxis<double>& sigma,
                   const FilterOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_gaussian");
  const auto planner = [&](const detail::Job& job, const detail::FilterEdges& edges) {
    const int rank = job.in.rank;
    const detail::Gaussian blur{sigma.padded(rank, 0, "sigma"), options.order.padded(rank, 0, "the order"),
                                options.physical ? edges.spacing : detail::Spacing{1, 1, 1}};
    return detail::plan_gaussian(job, blur, edges);
  };
  return detail::make_filter_plan("tessella::gaussian", exec, in, out, options, planner);
}

/// Smooths with a Gaussian, or with its derivative of `options.order`. `sigma` counts cells, and the weights end at 4
/// sigma. `in` has any type, and `out` is float or double. Throws Error if the shapes differ, if a sigma or an order is
/// negative or too large, if a derivative has a sigma below 1/8, or if the boundary is `ignore`.
template <class Exec, class In, class Out>
void gaussian(const Exec& exec, const In& in, const Out& out, const PerAxis<double>& sigma,
              const FilterOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::gaussian");
  detail::PlanAccess::run(tessella::plan_gaussian(exec, in, out, sigma, options), in, out);
}

}  // namespace tessella
