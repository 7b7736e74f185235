#include "tessella/problem/detail/passes/passes.hpp"

namespace tessella::detail {

Compiled compile(const Context& context, std::size_t budget) {
  const Model& model = context.model;
  check_rank_count(context);
  Schedule schedule(model);
  if (!context.options.keep_all) find_last_uses(model, context.options.keep, schedule);
  fuse_reductions(model, schedule);
  choose_blocked_steps(model, context.block_steps, schedule);
  Trace trace = validate(context, schedule, budget);
  const std::size_t peak_bytes = plan_memory(context, trace, schedule, budget);
  check_start_times(context);
  check_bindings(model);
  check_cut_axes(context, trace);
  check_outputs(context, trace);
  check_noise(trace, schedule);
  check_stability(context, trace);
  return {std::move(schedule), std::move(trace), peak_bytes};
}

}  // namespace tessella::detail
