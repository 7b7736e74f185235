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
namespace tessella {
namespace detail {

template <Morph Kind, class Exec, class In, class Out>
Plan make_plan(const Exec& exec, const In& in, const Out& out, const Element& element,
               const MorphologyOptions& options) {
  const Job job = make_job(exec, in, out, options.tile);
  static_assert(is_difference(Kind) || std::is_same_v<typename In::non_const_value_type, typename Out::value_type>,
                "tessella: morphology needs input and output of one type");
  return {job, plan_whole_morphology(job, {Kind, spec_of(element), BoundaryAccess::rules(options.boundary, job.in.rank),
                                           options.iterations, options.nan, options.extent, options.reflect_element})};
}

}  // namespace detail

/// Defines `name(exec, in, out, element, options)`, and `plan_name` with the same arguments, which returns a Plan.
#define TESSELLA_MORPHOLOGY(name)                                                          \
  template <class Exec, class In, class Out>                                               \
  Plan plan_##name(const Exec& exec, const In& in, const Out& out, const Element& element, \
                   const MorphologyOptions& options = {}) {                                \
    return detail::make_plan<detail::Morph::name>(exec, in, out, element, options);        \
  }                                                                                        \
  template <class Exec, class In, class Out>                                               \
  void name(const Exec& exec, const In& in, const Out& out, const Element& element,        \
            const MorphologyOptions& options = {}) {                                       \
    plan_##name(exec, in, out, element, options).run(in, out);                             \
  }

TESSELLA_MORPHOLOGY(dilate)
TESSELLA_MORPHOLOGY(erode)
TESSELLA_MORPHOLOGY(opening)       ///< the dilation of the erosion
TESSELLA_MORPHOLOGY(closing)       ///< the erosion of the dilation
TESSELLA_MORPHOLOGY(gradient)      ///< dilation minus erosion
TESSELLA_MORPHOLOGY(white_tophat)  ///< input minus opening
TESSELLA_MORPHOLOGY(black_tophat)  ///< closing minus input
TESSELLA_MORPHOLOGY(median)        ///< of a flat element's cells; the upper one of an even number
#undef TESSELLA_MORPHOLOGY

}  // namespace tessella
