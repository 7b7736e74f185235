#include "tessella/problem/detail/passes/walk.hpp"

#include <algorithm>
#include <utility>

#include "tessella/problem/detail/planning/scalar_formula.hpp"

namespace tessella::detail {

Index Walk::count(const Formula& formula, Index least) const {
  const ScalarFormula number(state_, formula, &model_.grid);
  return number.ready(state_) ? whole_from(formula, number(state_), least, most_passes) : 1;
}

void Walk::walk(const Step& step) {
  step.name.blame([&] {
    if (step.is_loop()) return walk_loop(step);
    if (!step.every) return visit(step);
    const Index every = count(*step.every, 1);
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
  const Index passes = loop.loop.times ? count(*loop.loop.times, 0) : std::ssize(values);
  if (passes == 0) return skip(loop);
  state_.enter_loop(loop, static_cast<double>(passes), values);
  for (Index pass = 0; pass < passes; ++pass) {
    state_.begin_pass(pass, loop.repeats() ? static_cast<double>(pass) : values[pass]);
    begin_pass(loop);
    for (const Step& inner : loop.body) walk(inner);
    if (!goes_on(state_.loops.back())) break;
  }
  end_loop(state_.loops.back());
  state_.leave_loop();
}

}  // namespace tessella::detail
