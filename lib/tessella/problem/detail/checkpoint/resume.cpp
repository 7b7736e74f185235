#include "tessella/problem/detail/checkpoint/resume.hpp"

#include <algorithm>

namespace tessella::detail {
namespace {

/// Where the innermost loop, now at pass `latest`, began among the recorded passes, for a checkpoint that does not say.
Index first_pass_by_values(const State& state, Index latest) {
  const std::size_t depth = state.loops.size() - 1;
  auto bound = static_cast<double>(latest);
  Index first = state.passes.size();
  for (; first > 0; --first) {
    const auto variables = state.passes.variables(first - 1);
    for (std::size_t outer = 0; outer < std::min(depth, variables.size()); ++outer) {
      if (variables[outer].second != state.scalar_value(state.loops[outer].variable)) return first;
    }
    if (variables.size() <= depth) continue;
    if (variables[depth].second > bound) break;
    bound = variables[depth].second;
  }
  return first;
}

}  // namespace

bool Resume::arrives_at(const Step& step, State& state) const {
  if (step.number != position) return false;
  for (std::size_t depth = 0; depth < state.loops.size(); ++depth) state.loops[depth].row = loops[depth].row;
  state.outside_row = outside_row;
  if (state.time >= 0) state.scalars[state.time].value = time;
  return true;
}

Index Resume::reopen_loop(State& state) const {
  Loop& loop = state.loops.back();
  const OpenLoop& saved = loops[state.loops.size() - 1];
  loop.first = saved.first ? *saved.first : first_pass_by_values(state, saved.pass);
  if (const Loop* outer = state.loops.size() > 1 ? &loop - 1 : nullptr;
      !saved.first && outer != nullptr && outer->repeats()) {
    state.earlier_passes[loop.step->number] = loop.earlier =
        (outer->earlier + outer->pass) * static_cast<Index>(loop.passes);
  }
  return saved.pass;
}

}  // namespace tessella::detail
