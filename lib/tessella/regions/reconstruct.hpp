#pragma once

#include "tessella/regions/detail/calls.hpp"
#include "tessella/regions/detail/flood/flood.hpp"

// Reconstruction and what follows from it. The Views have one shape and any layouts, and the output may be an input.
// A NaN is a wall. All calls throw Error if the shapes differ, or if the connectivity is beyond the rank.
namespace tessella {
namespace detail {

template <class Exec, class In, class Out>
Plan make_extrema_plan(const char* name, bool minima, const Exec& exec, const In& in, const Out& out,
                       const ExtremaOptions& options) {
  static_assert(holds_labels<Out> && sizeof(typename Out::value_type) == 1,
                "tessella: extrema need an output View of bool or of bytes");
  const auto plan = [&](const RegionGrid& grid, std::span<const Array> inputs) {
    return plan_extrema(grid, inputs[0].type, options.connectivity.value_or(grid.rank()), options.height, minima);
  };
  return make_region_plan(name, exec, options.boundary, plan, out, in);
}

template <class Exec, class Out, class In, class Markers, class... Mask>
Plan make_watershed_plan(const Exec& exec, const WatershedOptions& options, const Out& out, const In& in,
                         const Markers& markers, const Mask&... mask) {
  const ProfilingRegion region("tessella::plan_watershed");
  static_assert(holds_labels<Out> && !holds_bool<Out> && (holds_bool<Markers> || same_cell_type<Markers, Out>),
                "tessella: a watershed needs an output of integers, and markers of that type or of bool");
  const auto plan = [&](const RegionGrid& grid, std::span<const Array> inputs) {
    return plan_watershed(grid, {inputs[0].type, inputs[1].type, type_of<typename Out::value_type>(),
                                 options.connectivity, options.descend});
  };
  return make_region_plan("tessella::watershed", exec, options.boundary, plan, out, in, markers, mask...);
}

}  // namespace detail

/// Plans `reconstruct` for Views like these, without touching their cells.
template <class Exec, class In, class Mask, class Out>
Plan plan_reconstruct(const Exec& exec, const In& in, const Mask& mask, const Out& out,
                      const ReconstructOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_reconstruct");
  static_assert(detail::same_cell_type<In, Out> && detail::same_cell_type<Mask, Out>,
                "tessella: a reconstruction needs input, mask and output of one type");
  const auto plan = [&](const detail::RegionGrid& grid, std::span<const detail::Array> inputs) {
    return detail::plan_reconstruction(grid, inputs[0].type, inputs[1].type, options.connectivity.value_or(grid.rank()),
                                       options.by == By::erosion);
  };
  return detail::make_region_plan("tessella::reconstruct", exec, options.boundary, plan, out, in, mask);
}

/// Dilates the input under the mask until nothing changes, or erodes it above the mask. The input is first clipped to
/// the mask. All three have one type.
template <class Exec, class In, class Mask, class Out>
void reconstruct(const Exec& exec, const In& in, const Mask& mask, const Out& out,
                 const ReconstructOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::reconstruct");
  detail::PlanAccess::run(tessella::plan_reconstruct(exec, in, mask, out, options), in, mask, out);
}

/// Plans `fill_holes` for Views like these, without touching their cells.
template <class Exec, class In, class Out>
Plan plan_fill_holes(const Exec& exec, const In& in, const Out& out, const FillOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_fill_holes");
  static_assert(detail::same_cell_type<In, Out>, "tessella: fill_holes needs input and output of one type");
  const auto plan = [&](const detail::RegionGrid& grid, std::span<const detail::Array> inputs) {
    return detail::plan_hole_filling(grid, inputs[0].type, options.connectivity);
  };
  return detail::make_region_plan("tessella::fill_holes", exec, options.boundary, plan, out, in);
}

/// Raises each basin to the level at which it spills over a face; on bool, as scipy.ndimage.binary_fill_holes. `out`
/// has the input's type. Throws Error too if every axis is periodic, or if NaNs cut cells off from every face.
template <class Exec, class In, class Out>
void fill_holes(const Exec& exec, const In& in, const Out& out, const FillOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::fill_holes");
  detail::PlanAccess::run(tessella::plan_fill_holes(exec, in, out, options), in, out);
}

/// Plans `maxima` for Views like these, without touching their cells.
template <class Exec, class In, class Out>
Plan plan_maxima(const Exec& exec, const In& in, const Out& out, const ExtremaOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_maxima");
  return detail::make_extrema_plan("tessella::maxima", false, exec, in, out, options);
}

/// Marks the plateaus that have no higher neighbour. A constant array has none. With a height, they are those of the
/// input less that height, reconstructed under the input. `out` is bool or bytes.
template <class Exec, class In, class Out>
void maxima(const Exec& exec, const In& in, const Out& out, const ExtremaOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::maxima");
  detail::PlanAccess::run(tessella::plan_maxima(exec, in, out, options), in, out);
}

/// Plans `minima` for Views like these, without touching their cells.
template <class Exec, class In, class Out>
Plan plan_minima(const Exec& exec, const In& in, const Out& out, const ExtremaOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_minima");
  return detail::make_extrema_plan("tessella::minima", true, exec, in, out, options);
}

/// The maxima of the negated input.
template <class Exec, class In, class Out>
void minima(const Exec& exec, const In& in, const Out& out, const ExtremaOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::minima");
  detail::PlanAccess::run(tessella::plan_minima(exec, in, out, options), in, out);
}

/// Plans `watershed` for Views like these, without touching their cells.
template <class Exec, class In, class Markers, class Out>
Plan plan_watershed(const Exec& exec, const In& in, const Markers& markers, const Out& out,
                    const WatershedOptions& options = {}) {
  return detail::make_watershed_plan(exec, options, out, in, markers);
}

/// The same, with a mask.
template <class Exec, class In, class Markers, class Mask, class Out>
requires detail::is_view<Out> Plan plan_watershed(const Exec& exec, const In& in, const Markers& markers,
                                                  const Mask& mask, const Out& out,
                                                  const WatershedOptions& options = {}) {
  return detail::make_watershed_plan(exec, options, out, in, markers, mask);
}

/// Floods the input from the non-zero markers, and gives each cell the label of the one that reaches it first, or 0.
/// `out` has the markers' type; bool markers are labelled first, with corners joined, into any integers.
template <class Exec, class In, class Markers, class Out>
void watershed(const Exec& exec, const In& in, const Markers& markers, const Out& out,
               const WatershedOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::watershed");
  detail::PlanAccess::run(tessella::plan_watershed(exec, in, markers, out, options), in, markers, out);
}

/// The same within the non-zero cells of a mask.
template <class Exec, class In, class Markers, class Mask, class Out>
requires detail::is_view<Out>
void watershed(const Exec& exec, const In& in, const Markers& markers, const Mask& mask, const Out& out,
               const WatershedOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::watershed");
  detail::PlanAccess::run(tessella::plan_watershed(exec, in, markers, mask, out, options), in, markers, mask, out);
}

}  // namespace tessella
