#pragma once

#include "tessella/regions/detail/calls.hpp"

// Regions by their labels, which are any integers but 0. The Views have one shape and any layouts. All calls wait for
// their work, and throw Error if the shapes differ, or if a column is unknown or lacks its intensity.
namespace tessella {
namespace detail {

template <class Exec, class Out, class Labels, class... Intensity>
Plan make_selection_plan(const Exec& exec, const RegionTest& keep, const MeasureOptions& options, const Out& out,
                         const Labels& labels, const Intensity&... intensity) {
  const ProfilingRegion region("tessella::plan_select");
  static_assert(holds_labels<Labels> && same_cell_type<Labels, Out>,
                "tessella: select needs integer labels, and an output of their type");
  const auto plan = [&](const RegionGrid& grid, std::span<const Array> in) {
    return plan_selection(grid, in, keep, options);
  };
  return make_region_plan("tessella::select", exec, options.boundary, plan, out, labels, intensity...);
}

template <class Exec, class In, class... Other>
double surface_between(const Exec& exec, const SurfaceOptions& options, const In& in, const Other&... other) {
  const ProfilingRegion region("tessella::surface");
  const auto inputs = erase_inputs<Exec>(in, other...);
  const RegionGrid grid = grid_of(erase_space(exec), inputs[0], options.boundary);
  const Spacing spacing = options.spacing.padded(grid.rank(), 1, "the spacing");
  return run_on_packed_arrays(grid, plan_surface(grid, spacing, inputs.size() > 1), inputs)[0];
}

}  // namespace detail

/// A row for each label that occurs.
template <class Exec, class Labels>
RegionTable measure(const Exec& exec, const Labels& labels, const MeasureOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::measure");
  static_assert(detail::holds_labels<Labels>, "tessella: labels must be integers");
  return detail::measure_arrays(detail::erase_space(exec), detail::erase_inputs<Exec>(labels), options);
}

/// The same, with the columns of an intensity of any type.
template <class Exec, class Labels, class Intensity>
requires detail::is_view<Intensity> RegionTable measure(const Exec& exec, const Labels& labels,
                                                        const Intensity& intensity,
                                                        const MeasureOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::measure");
  static_assert(detail::holds_labels<Labels>, "tessella: labels must be integers");
  return detail::measure_arrays(detail::erase_space(exec), detail::erase_inputs<Exec>(labels, intensity), options);
}

/// Plans `select` for Views like these, without touching their cells. The plan keeps a copy of `keep`.
template <class Exec, class Labels, class Out>
Plan plan_select(const Exec& exec, const Labels& labels, const Out& out, const RegionTest& keep,
                 const MeasureOptions& options = {}) {
  return detail::make_selection_plan(exec, keep, options, out, labels);
}

/// The same, with an intensity.
template <class Exec, class Labels, class Intensity, class Out>
requires detail::is_view<Out> Plan plan_select(const Exec& exec, const Labels& labels, const Intensity& intensity,
                                               const Out& out, const RegionTest& keep,
                                               const MeasureOptions& options = {}) {
  return detail::make_selection_plan(exec, keep, options, out, labels, intensity);
}

/// Keeps the regions for which `keep` holds, under their own numbers, and zeroes the rest. `keep` runs on the host, and
/// sees the columns of `options`. `out` has the labels' type, and may be their View.
template <class Exec, class Labels, class Out>
void select(const Exec& exec, const Labels& labels, const Out& out, const RegionTest& keep,
            const MeasureOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::select");
  detail::PlanAccess::run(tessella::plan_select(exec, labels, out, keep, options), labels, out);
}

/// The same, with the columns of an intensity.
template <class Exec, class Labels, class Intensity, class Out>
requires detail::is_view<Out>
void select(const Exec& exec, const Labels& labels, const Intensity& intensity, const Out& out, const RegionTest& keep,
            const MeasureOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::select");
  detail::PlanAccess::run(tessella::plan_select(exec, labels, intensity, out, keep, options), labels, intensity, out);
}

/// The area between the non-zero cells and the rest, by Crofton's formula. The array's faces do not count.
template <class Exec, class In>
double surface(const Exec& exec, const In& in, const SurfaceOptions& options = {}) {
  return detail::surface_between(exec, options, in);
}

/// The same towards only those of the rest that are not zero in `against`.
template <class Exec, class In, class Against>
requires detail::is_view<Against>
double surface(const Exec& exec, const In& in, const Against& against, const SurfaceOptions& options = {}) {
  return detail::surface_between(exec, options, in, against);
}

}  // namespace tessella
