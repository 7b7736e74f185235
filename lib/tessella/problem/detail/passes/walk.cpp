#include "tessella/problem/detail/passes/walk.hpp"

#include <algorithm>
#include <utility>

#include "tessella/problem/detail/planning/scalar_formula.hpp"

namespace tessella::detail {

std::optional<Index> Walk::count(const Formula& formula, Index least) const {
  const auto number = ScalarFormula(state_, formula, &model_.grid).estimate(state_);
  return number ? std::optional(whole_from(formula, *number, least, most_passes)) : std::nullopt;
}

void Walk::walk(const Step& step) {
  step.name.blame([&] {
    if (step.is_loop()) return walk_loop(step);
    if (!step.every) return visit(step);
    const Index every = count(*step.every, 1).value_or(1);
    const Loop& around = *std::find_if(state_.loops.rbegin(), state_.loops.rend(), std::mem_fn(&Loop::repeats));
    if (around.pass > 0 && (around.pass + 1) % every != 0) return;
    auto& counter = state_.scalars[around.variable].value;
    const auto now = std::exchange(counter, std::max(around.pass, every - 1));
    visit(step);
    counter = now;
  });
}

void Walk::walk_loop(const Step& loop) {
  const std::vector<double> values = loop_values(state_, loop);
  const std::optional<Index> passes = loop.head.times ? count(*loop.head.times, 0) : std::ssize(values);
  if (passes == 0) return skip(loop);
  // A repeat of unknown length is taken once, and counts as one that repeats.
  state_.enter_loop(loop, static_cast<double>(passes.value_or(2)), values);
  for (Index pass = 0; pass < passes.value_or(1); ++pass) {
    state_.begin_pass(pass, loop.repeats() ? static_cast<double>(pass) : values[pass]);
    begin_pass(loop);
    for (const Step& inner : loop.body) walk(inner);
    if (!goes_on(state_.loops.back())) break;
  }
  end_loop(state_.loops.back());
  state_.leave_loop();
}

}  // namespace tessella::detail
