#include <algorithm>

#include "tessella/problem/detail/passes/passes.hpp"

namespace tessella::detail {

void choose_blocked_steps(const Model& model, int block_steps, Schedule& schedule) {
  if (block_steps == 1) return;
  for (const Step* loop : model.all_steps) {
    if (!loop->repeats() || std::ranges::count_if(loop->body, &Step::runs_in_every_pass) != 1) continue;
    const Step& step = *std::ranges::find_if(loop->body, &Step::runs_in_every_pass);
    if (step.kind->traits.fuses) schedule[*loop].blocked = &step;
  }
}

}  // namespace tessella::detail
