#pragma once

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/loop_options.hpp"
#include "tessella/core/plan.hpp"

namespace tessella {

/// Copies between Views of one shape, and of any layouts and types. They may overlap. Converting rounds to nearest,
/// ties to even, and saturates; NaN becomes 0 in an integer. Throws Error if the shapes differ.
template <class Exec, class In, class Out>
void copy(const Exec& exec, const In& in, const Out& out, const LoopOptions& options = {}) {
  const detail::ProfilingRegion region("tessella::copy");
  const detail::Job job = detail::make_job(exec, in, out, options.tile);
  detail::PlanAccess::run(Plan("tessella::copy", job, detail::plan_copy(job)), in, out);
}

/// Sets every cell, converting as `copy` does.
template <class Exec, class Out>
void fill(const Exec& exec, const Out& out, long double value) {
  const detail::ProfilingRegion region("tessella::fill");
  detail::check_views<Exec, Out, Out>();
  detail::fill_cells(detail::erase_space(exec), detail::erase_view(out), value);
}

}  // namespace tessella
