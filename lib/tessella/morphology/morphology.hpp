#pragma once

#include "tessella/core/plan.hpp"
#include "tessella/morphology/detail/plan/plan.hpp"
#include "tessella/morphology/element.hpp"
#include "tessella/morphology/options.hpp"

// Grey and binary morphology, with scipy.ndimage's conventions. On an axis of length n the element's centre is
// c = n / 2 + origin. Over its members k, with heights s:
//
//   erode[x]  = min f[x + (k - c)] - s[k]
//   dilate[x] = max f[x - (k - c)] + s[k]
//
// Integer sums saturate. Input and output have one rank and any layouts; they may be the same View. They have one type,
// but a gradient or a top-hat may go to a type that holds the difference.
//
// An element must have the array's rank and at least one cell, its origin must lie inside it, and its heights must be
// whole numbers for an array of integers. Dirichlet and Neumann boundaries are for stencils only.
namespace tessella {
namespace detail {

template <Morph Kind, class Exec, class In, class Out>
Plan make_plan(const char* name, const Exec& exec, const In& in, const Out& out, const Element& element,
               const MorphologyOptions& options, double percentile = 50) {
  const Job job = make_job(exec, in, out, options.tile);
  static_assert(is_difference(Kind) || std::is_same_v<typename In::non_const_value_type, typename Out::value_type>,
                "tessella: morphology needs input and output of one type");
  return {name, job,
          plan_whole_morphology(
              job, {Kind, spec_of(element), BoundaryAccess::rules(options.boundary, job.in.rank), options.iterations,
                    options.nan, options.extent, options.reflect_element, Kernels::best, percentile})};
}

}  // namespace detail

/// Plans `dilate` for Views like these, without touching their cells. Throws what `dilate` throws.
template <class Exec, class In, class Out>
Plan plan_dilate(const Exec& exec, const In& in, const Out& out, const Element& element,
                 const MorphologyOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_dilate");
  return detail::make_plan<detail::Morph::dilate>("tessella::dilate", exec, in, out, element, options);
}

/// The maximum over the reflected element around each cell, with its heights added. `in` and `out` have one type. With
/// Extent::valid, `out` has the smaller shape. Throws Error if the shapes, the element or the options do not fit.
template <class Exec, class In, class Out>
void dilate(const Exec& exec, const In& in, const Out& out, const Element& element,
            const MorphologyOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::dilate");
  detail::PlanAccess::run(tessella::plan_dilate(exec, in, out, element, options), in, out);
}

/// Plans `erode` for Views like these, without touching their cells. Throws what `erode` throws.
template <class Exec, class In, class Out>
Plan plan_erode(const Exec& exec, const In& in, const Out& out, const Element& element,
                const MorphologyOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_erode");
  return detail::make_plan<detail::Morph::erode>("tessella::erode", exec, in, out, element, options);
}

/// The minimum over the element around each cell, with its heights subtracted. `in` and `out` have one type. With
/// Extent::valid, `out` has the smaller shape. Throws Error if the shapes, the element or the options do not fit.
template <class Exec, class In, class Out>
void erode(const Exec& exec, const In& in, const Out& out, const Element& element,
           const MorphologyOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::erode");
  detail::PlanAccess::run(tessella::plan_erode(exec, in, out, element, options), in, out);
}

/// Plans `opening` for Views like these, without touching their cells. Throws what `opening` throws.
template <class Exec, class In, class Out>
Plan plan_opening(const Exec& exec, const In& in, const Out& out, const Element& element,
                  const MorphologyOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_opening");
  return detail::make_plan<detail::Morph::opening>("tessella::opening", exec, in, out, element, options);
}

/// The dilation of the erosion, which removes bright details that the element does not fit into. `in` and `out` have
/// one type. Throws Error if the shapes, the element or the options do not fit.
template <class Exec, class In, class Out>
void opening(const Exec& exec, const In& in, const Out& out, const Element& element,
             const MorphologyOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::opening");
  detail::PlanAccess::run(tessella::plan_opening(exec, in, out, element, options), in, out);
}

/// Plans `closing` for Views like these, without touching their cells. Throws what `closing` throws.
template <class Exec, class In, class Out>
Plan plan_closing(const Exec& exec, const In& in, const Out& out, const Element& element,
                  const MorphologyOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_closing");
  return detail::make_plan<detail::Morph::closing>("tessella::closing", exec, in, out, element, options);
}

/// The erosion of the dilation, which fills dark details that the element does not fit into. `in` and `out` have one
/// type. Throws Error if the shapes, the element or the options do not fit.
template <class Exec, class In, class Out>
void closing(const Exec& exec, const In& in, const Out& out, const Element& element,
             const MorphologyOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::closing");
  detail::PlanAccess::run(tessella::plan_closing(exec, in, out, element, options), in, out);
}

/// Plans `gradient` for Views like these, without touching their cells. Throws what `gradient` throws.
template <class Exec, class In, class Out>
Plan plan_gradient(const Exec& exec, const In& in, const Out& out, const Element& element,
                   const MorphologyOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_gradient");
  return detail::make_plan<detail::Morph::gradient>("tessella::gradient", exec, in, out, element, options);
}

/// The dilation minus the erosion, which marks edges. `out` has the type of `in`, or another that holds the difference.
/// Throws Error if the shapes, the element or the options do not fit.
template <class Exec, class In, class Out>
void gradient(const Exec& exec, const In& in, const Out& out, const Element& element,
              const MorphologyOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::gradient");
  detail::PlanAccess::run(tessella::plan_gradient(exec, in, out, element, options), in, out);
}

/// Plans `white_tophat` for Views like these, without touching their cells. Throws what `white_tophat` throws.
template <class Exec, class In, class Out>
Plan plan_white_tophat(const Exec& exec, const In& in, const Out& out, const Element& element,
                       const MorphologyOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_white_tophat");
  return detail::make_plan<detail::Morph::white_tophat>("tessella::white_tophat", exec, in, out, element, options);
}

/// The input minus its opening: the bright details that the element does not fit into. `out` has the type of `in`, or
/// another that holds the difference. Throws Error if the shapes, the element or the options do not fit.
template <class Exec, class In, class Out>
void white_tophat(const Exec& exec, const In& in, const Out& out, const Element& element,
                  const MorphologyOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::white_tophat");
  detail::PlanAccess::run(tessella::plan_white_tophat(exec, in, out, element, options), in, out);
}

/// Plans `black_tophat` for Views like these, without touching their cells. Throws what `black_tophat` throws.
template <class Exec, class In, class Out>
Plan plan_black_tophat(const Exec& exec, const In& in, const Out& out, const Element& element,
                       const MorphologyOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_black_tophat");
  return detail::make_plan<detail::Morph::black_tophat>("tessella::black_tophat", exec, in, out, element, options);
}

/// The closing minus the input: the dark details that the element does not fit into. `out` has the type of `in`, or
/// another that holds the difference. Throws Error if the shapes, the element or the options do not fit.
template <class Exec, class In, class Out>
void black_tophat(const Exec& exec, const In& in, const Out& out, const Element& element,
                  const MorphologyOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::black_tophat");
  detail::PlanAccess::run(tessella::plan_black_tophat(exec, in, out, element, options), in, out);
}

/// Plans `median` for Views like these, without touching their cells. Throws what `median` throws.
template <class Exec, class In, class Out>
Plan plan_median(const Exec& exec, const In& in, const Out& out, const Element& element,
                 const MorphologyOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_median");
  return detail::make_plan<detail::Morph::percentile>("tessella::median", exec, in, out, element, options);
}

/// The median of the cells under the element; of an even number, the upper one. `in` and `out` have one type. Throws
/// Error if the element has heights or too many cells, or if the shapes, the element or the options do not fit.
template <class Exec, class In, class Out>
void median(const Exec& exec, const In& in, const Out& out, const Element& element,
            const MorphologyOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::median");
  detail::PlanAccess::run(tessella::plan_median(exec, in, out, element, options), in, out);
}

/// Plans `percentile` for Views like these, without touching their cells. Throws what `percentile` throws.
template <class Exec, class In, class Out>
Plan plan_percentile(const Exec& exec, const In& in, const Out& out, const Element& element, double q,
                     const MorphologyOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_percentile");
  return detail::make_plan<detail::Morph::percentile>("tessella::percentile", exec, in, out, element, options, q);
}

/// Of the n cells under the element, in rising order, the one at index floor(n q / 100); for q = 100, the last. A
/// negative `q` counts from 100. Throws what `median` throws, and Error if `q` lies beyond -100 or 100.
template <class Exec, class In, class Out>
void percentile(const Exec& exec, const In& in, const Out& out, const Element& element, double q,
                const MorphologyOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::percentile");
  detail::PlanAccess::run(tessella::plan_percentile(exec, in, out, element, q, options), in, out);
}

}  // namespace tessella
