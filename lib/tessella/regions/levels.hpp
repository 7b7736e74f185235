#pragma once

#include "tessella/regions/detail/calls.hpp"

// Numbers that follow from the distribution of an array's values. The input has any type, and all calls wait for their
// result.
namespace tessella {

/// A Plan whose `run` returns the levels.
class ThresholdPlan : public Plan {
 public:
  explicit ThresholdPlan(Plan plan) : Plan(std::move(plan)) {}

  template <class In, class Out>
  std::vector<double> run(const In& in, const Out& out) const {
    return run_in_region(in, out);
  }
};

/// Plans `threshold` with an output for Views like these, without touching their cells.
template <class Exec, class In, class Out>
ThresholdPlan plan_threshold(const Exec& exec, const In& in, const Out& out, const ThresholdOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_threshold");
  static_assert(detail::holds_labels<Out> && sizeof(typename Out::value_type) == 1,
                "tessella: a threshold needs an output View of bool or of bytes");
  if (detail::holds_bool<Out> && options.classes > 2)
    throw Error("more than 2 classes need an output of bytes, not of bool");
  const auto plan = [&](const detail::RegionGrid& grid, std::span<const detail::Array> /*in*/) {
    return detail::plan_threshold(grid, options);
  };
  return ThresholdPlan(detail::make_region_plan("tessella::threshold", exec, {}, plan, out, in));
}

/// The levels between the classes, ascending, as scikit-image finds them. Cells that are not finite take no part.
/// Throws Error if the rest have fewer values than there are classes.
template <class Exec, class In>
std::vector<double> threshold(const Exec& exec, const In& in, const ThresholdOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::threshold");
  const auto inputs = detail::erase_inputs<Exec>(in);
  const detail::RegionGrid grid = detail::grid_of(detail::erase_space(exec), inputs[0], {});
  return detail::run_on_packed_arrays(grid, detail::plan_threshold(grid, options), inputs);
}

/// The same, and gives each cell of `out`, which is bool or bytes, the number of levels below the input's.
template <class Exec, class In, class Out>
requires detail::is_view<Out> std::vector<double> threshold(const Exec& exec, const In& in, const Out& out,
                                                            const ThresholdOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::threshold");
  return detail::PlanAccess::run(tessella::plan_threshold(exec, in, out, options), in, out);
}

/// As numpy.std: NaN if a cell is not finite, or if there is none.
template <class Exec, class In>
double std_of(const Exec& exec, const In& in) {
  const detail::ProfilingRegion region("tessella::std_of");
  return detail::reduce_array(detail::erase_space(exec), detail::erase_inputs<Exec>(in)[0], detail::standard_deviation);
}

/// As numpy.percentile: NaN if a cell is, or if there is none. Throws Error unless `q` lies from 0 to 100.
template <class Exec, class In>
double percentile_of(const Exec& exec, const In& in, double q) {
  const detail::ProfilingRegion region("tessella::percentile_of");
  const auto reduce = [q](const detail::Sample& sample, const detail::Statistics& total) {
    return detail::percentile_of(sample, total, q);
  };
  return detail::reduce_array(detail::erase_space(exec), detail::erase_inputs<Exec>(in)[0], reduce);
}

/// The 50th percentile.
template <class Exec, class In>
double median_of(const Exec& exec, const In& in) {
  return tessella::percentile_of(exec, in, 50);
}

}  // namespace tessella
