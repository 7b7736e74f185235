#pragma once

#include "tessella/regions/detail/calls.hpp"
#include "tessella/regions/detail/components/label.hpp"

// Connected components. The Views have one shape and any layouts, and may be the same.
namespace tessella {

/// A Plan whose `run` waits for the number of regions, and returns it.
class LabelPlan : public Plan {
 public:
  explicit LabelPlan(Plan plan) : Plan(std::move(plan)) {}

  template <class In, class Out>
  Index run(const In& in, const Out& out) const {
    return count_in(run_in_region(in, out));
  }

  /// For `label`.
  static Index count_in(const std::vector<double>& results) {
    return results.empty() ? 0 : static_cast<Index>(results[0]);
  }
};

/// Plans `label` for Views like these, without touching their cells.
template <class Exec, class In, class Out>
LabelPlan plan_label(const Exec& exec, const In& in, const Out& out, const LabelOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::plan_label");
  static_assert(detail::holds_labels<Out> && !detail::holds_bool<Out>,
                "tessella: labels need an output View of integers");
  const auto plan = [&](const detail::RegionGrid& grid, std::span<const detail::Array> /*in*/) {
    return detail::plan_label(grid, detail::type_of<typename Out::value_type>(), options.connectivity,
                              options.by_value);
  };
  return LabelPlan(detail::make_region_plan("tessella::label", exec, options.boundary, plan, out, in));
}

/// Numbers the connected non-zero cells from 1, in the row-major order of each region's first cell, as
/// scipy.ndimage.label does. Returns their count. Throws Error if `out`'s type cannot hold that, if the shapes differ,
/// or if the connectivity is beyond the rank.
template <class Exec, class In, class Out>
Index label(const Exec& exec, const In& in, const Out& out, const LabelOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::label");
  return LabelPlan::count_in(detail::PlanAccess::run(tessella::plan_label(exec, in, out, options), in, out));
}

}  // namespace tessella
