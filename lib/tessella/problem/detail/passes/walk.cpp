#include "tessella/problem/detail/passes/walk.hpp"

#include <algorithm>
#include <utility>

#include "tessella/problem/detail/batches/sweep.hpp"
#include "tessella/problem/detail/planning/scalar_formula.hpp"

namespace tessella::detail {

namespace {

/// Such a result is no unknown name, but it comes too late.
void require_first_value(const State& state, const Step& loop, const Formula& formula) {
  for (const std::string& name : names_in(formula.syntax)) {
    const auto found = state.find(name);
    if (found && (found->is_field || found->number != state.time_step)) continue;
    const auto makes_it = [&](const Step& step) {
      return std::ranges::any_of(step.keys.entries, [&](const Keys::Entry& entry) {
        return entry.type == KeyType::result ? std::get<Word>(entry.value).word == name
                                             : step.kind->traits.assigns == KeyType::result && entry.key.word == name;
      });
    };
    if (std::ranges::any_of(loop.body, makes_it))
      formula.fail("'", name,
                   "' is made after each time step, but the first needs it too; make it before the evolve as well");
    if (found) formula.fail("'dt' here is the step that this formula is to give; name a parameter or a result");
  }
}

}  // namespace

std::optional<double> Walk::estimate(const Formula& formula) const {
  return ScalarFormula(state_, formula, &model_.grid).estimate(state_);
}

std::optional<Index> Walk::count(const Formula& formula, Index least) const {
  const auto number = estimate(formula);
  return number ? std::optional(whole_from(formula, *number, least, most_passes)) : std::nullopt;
}

void Walk::walk(const Step& step) {
  step.name.blame([&] {
    if (step.is_loop()) return step.evolves() ? walk_evolve(step) : walk_loop(step);
    if (step.interval && state_.evolve()->pass > 0) return;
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

void Walk::walk_pass(const Step& loop) {
  for (const Step& inner : loop.body) walk(inner);
}

void Walk::walk_loop(const Step& loop) {
  const auto sweep = loop.repeats() ? std::nullopt : std::optional(Sweep(model_, state_, loop));
  const std::optional<Index> passes = sweep ? sweep->size() : count(loop.keys.at<Formula>("times"), 0);
  if (passes == 0) return skip(loop);
  // A repeat of unknown length is taken once, and counts as one that repeats.
  state_.enter_loop(loop, static_cast<double>(passes.value_or(2)), !sweep || sweep->rises());
  for (Index pass = 0; pass < passes.value_or(1); ++pass) {
    state_.begin_pass(pass, sweep ? (*sweep)[pass] : static_cast<double>(pass));
    begin_pass(loop);
    walk_pass(loop);
    if (!goes_on(state_.loops.back())) break;
  }
  end_loop(state_.loops.back());
  state_.leave_loop();
}

std::optional<double> Walk::time_step(const Step& loop, const Clock& clock) const {
  const auto length = [&](const Formula& formula, const char* key) {
    require_first_value(state_, loop, formula);
    const auto value = estimate(formula);
    if (value && state_.loops.back().pass == 0) clock.require_advance(formula, key, *value);
    // One that never changes must last to the end.
    if (value && ScalarFormula(state_, formula, &model_.grid).scalars().empty())
      Clock{.time = clock.end}.require_advance(formula, key, *value);
    return value;
  };
  std::optional<double> dt = length(loop.keys.at<Formula>("dt"), "dt");
  for (int inner = loop.number; inner < loop.end; ++inner) {
    const auto& given = model_.all_steps[inner]->interval;
    const auto interval = given ? length(*given, "interval") : highest<double>;
    dt = dt && interval ? std::optional(lesser(*dt, *interval)) : std::nullopt;
  }
  return dt;
}

void Walk::walk_evolve(const Step& loop) {
  const auto from = loop.keys.has("from") ? estimate(loop.keys.at<Formula>("from")) : 0;
  const auto to = estimate(loop.keys.at<Formula>("to"));
  const bool is_known = from && to;
  const Clock start = Clock::between(loop.keys, from.value_or(to.value_or(0)), to.value_or(from.value_or(0)));
  auto& time = state_.scalars[state_.time].value;
  if (is_known && start.time == start.end) {
    time = to;
    return skip(loop);
  }
  // One of unknown length counts as one that repeats.
  state_.enter_loop(loop, 2);
  for (Index pass = 0; static_cast<double>(pass) < state_.loops.back().passes; ++pass) {
    state_.begin_pass(pass, static_cast<double>(pass));
    time = pass == 0 ? from : std::nullopt;
    std::optional<double> dt = time_step(loop, start);
    if (dt && is_known) dt = lesser(*dt, start.end - start.time);
    if (dt && is_known && pass == 0) state_.loops.back().passes = start.steps_left(*dt);
    state_.set_clock({start.end, start.end, start.time, dt.value_or(0)});
    time = loop.head.until ? std::nullopt : to;
    state_.scalars[state_.time_step].value = dt;
    begin_pass(loop);
    walk_pass(loop);
    if (!goes_on(state_.loops.back())) break;
  }
  end_loop(state_.loops.back());
  state_.leave_loop();
}

}  // namespace tessella::detail
