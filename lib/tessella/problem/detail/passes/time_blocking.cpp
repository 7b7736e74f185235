#include <algorithm>

#include "tessella/problem/detail/passes/passes.hpp"

namespace tessella::detail {

void choose_blocked_steps(const Model& model, int block_steps, Schedule& schedule) {
  if (block_steps == 1) return;
  const auto always_runs = [](const Step& step) { return !step.every; };
  for (const Step* loop : model.all_steps) {
    if (!loop->repeats() || std::ranges::count_if(loop->body, always_runs) != 1) continue;
    const Step& step = *std::ranges::find_if(loop->body, always_runs);
    if (step.kind->traits.fuses) schedule[*loop].blocked = &step;
  }
}

}  // namespace tessella::detail
