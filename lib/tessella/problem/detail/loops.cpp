#include <algorithm>
#include <utility>

#include "tessella/problem/detail/runner.hpp"
#include "tessella/problem/detail/scalar_formula.hpp"
#include "tessella/problem/detail/stability.hpp"

// The runner's two loops.
namespace tessella::detail {
namespace {

/// A rehearsal goes on for as long as a pass changes some plan, up to these bounds.
constexpr Index most_rehearsed_passes = 1000;
constexpr Index most_rehearsed_plans = 20000;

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

void Runner::enter_loop(const Step& step, const std::string& variable, double passes) {
  state_.enter_loop(variable, passes);
  Loop& loop = state_.loops.back();
  if (const Node* allowed = step.keys->find("may_diverge")) loop.may_diverge = allowed->flag();
  loop.earlier = state_.earlier_passes[step.number];
  if (!resume_) return;
  const Resume::OpenLoop& saved = resume_->loops[state_.loops.size() - 1];
  loop.first = saved.first ? *saved.first : first_pass_by_values(state_, saved.pass);
  if (const Loop* outer = state_.loops.size() > 1 ? &loop - 1 : nullptr;
      !saved.first && outer != nullptr && outer->repeats)
    state_.earlier_passes[step.number] = loop.earlier = (outer->earlier + outer->pass) * static_cast<Index>(passes);
}

void Runner::leave_loop(const Step& step) {
  if (const Loop& loop = state_.loops.back(); loop.passes > 0) state_.earlier_passes[step.number] += loop.pass + 1;
  if (watches() && state_.loops.size() == 1) divergence_.verify();
  state_.leave_loop();
}

bool Runner::is_current(const ScalarFormula& formula, const Step& loop) const {
  return std::all_of(formula.scalars().begin(), formula.scalars().end(), [&](int number) {
    const Scalar& scalar = state_.scalars[number];
    const History& history = scalar.history;
    if (!history.empty() && history.pass(history.size() - 1) >= state_.loops.back().first) return true;
    return scalar.value && std::none_of(record_.steps.begin() + loop.number, record_.steps.begin() + loop.end,
                                        [&](const StepRecord& step) { return step.results.contains(scalar.name); });
  });
}

void Runner::rehearse_unused(Step& step, const std::string& variable) {
  if (!rehearses()) return;
  const State before = state_;
  enter_loop(step, variable, 1);
  state_.begin_pass(0, variable.empty() ? 0 : 1);
  for (Step& inner : step.body) run(inner);
  if (const Node* until = step.keys->find("until")) [[maybe_unused]]
    const ScalarFormula checked(state_, *until);
  state_.leave_loop();
  // Plans keep the numbers of names, so only what the fields hold goes back.
  for (std::size_t i = 0; i < state_.fields.size(); ++i)
    state_.fields[i] = i < before.fields.size() ? before.fields[i] : Field{state_.fields[i].name};
}

void Runner::warn_if_unstable(Step& loop) {
  std::vector<LinearStep> body;
  const auto gather = [](const auto& self, const Step& step, LinearStep& into) -> void {
    for (const Step& inner : step.body) self(self, inner, into);
    if (!step.planned) return;
    for (const auto& write : step.planned->contract.writes) into.writes.push_back(write.field);
  };
  for (const Step& step : loop.body) {
    gather(gather, step, body.emplace_back());
    if (step.planned) body.back().rules = step.planned->action.linear;
  }
  if (const auto found = find_instability(body, state_)) {
    context_.warn(loop.body[found->step].name->place.text() + ": warning: " + found->message);
    loop.warned = true;
  }
}

void Runner::begin_pass(Index pass, double value) {
  state_.begin_pass(pass, value);
  if (context_.progress) {
    progress_.done = 0;
    for (auto open = state_.loops.rbegin(); open != state_.loops.rend(); ++open)
      progress_.done = (progress_.done + static_cast<double>(open->pass)) / open->passes;
    context_.progress(progress_);
  }
}

void Runner::finish_pass(Step& loop, std::size_t first) {
  for (Step& inner : std::span(loop.body).subspan(first)) run(inner);
  if (!loop.body.empty()) stop_if_asked(loop.body.back());
}

void Runner::run_repeat(Step& step) {
  const Node& given = step.keys->at("times");
  Setup setup(context_, state_, *step.keys);
  // Results may have changed since a loop that goes on from a checkpoint began.
  const auto uses_results = [&] {
    const ScalarFormula formula(state_, given);
    return std::any_of(formula.scalars().begin(), formula.scalars().end(),
                       [&](int scalar) { return state_.scalars[scalar].kind == Scalar::Kind::result; });
  };
  const Index times = resume_ && uses_results() ? static_cast<Index>(resume_->loops[state_.loops.size()].passes)
                                                : setup.whole(given, 0, Index{1} << 53);
  const Node* until = step.keys->find("until");
  ++record_.steps[step.number].calls;
  if (times == 0) rehearse_unused(step, "");

  const Index passes = tunes_ ? std::min<Index>(times, 1)
                              : (rehearses() ? std::min(times, until != nullptr ? 2 : most_rehearsed_passes) : times);
  const Index plans_before = plans_made_;
  Pool& pool = executor_.pool();
  Index pass_began = pool.now();
  std::optional<ScalarFormula> test;
  const auto holds = [&] {
    return test && is_current(*test, step) && std::abs((*test)(state_)) > 0;
  };  // NaN is not true
  bool met = false;
  ++repeats_open_;
  enter_loop(step, "", static_cast<double>(times));
  for (Index began = first_pass(), pass = began; pass < passes && !met; ++pass) {
    // What the last pass used is kept for this one.
    if (repeats_open_ == 1) pool.keep_since(std::exchange(pass_began, pool.now()));
    const Index plans = plans_made_;
    begin_pass(pass, static_cast<double>(pass));
    // Until a first test, it is not known whether the loop may end before the steps have made a new result.
    const auto last = run_block(step, pass, times, [&] { return until != nullptr && (pass == began || holds()); });
    last ? void(pass = *last) : finish_pass(step);
    if (rehearses() && pass == 1) rehearse_block(step, times);
    if (until != nullptr && !test) {
      try {
        test.emplace(state_, *until);
      } catch (const InputError&) {
        // The rehearsal has accepted the formula, so it names a result whose step has not been due yet.
        if (rehearses()) throw;
      }
    }
    met = rehearses() ? pass >= 2 && (plans == plans_made_ || plans_made_ > most_rehearsed_plans) : holds();
  }
  if (rehearses() && times > 1 && !step.warned && plans_made_ > plans_before) warn_if_unstable(step);
  if (until != nullptr && !met && !rehearses() && !tunes_) {
    divergence_.verify();
    until->fail("the repeat used up its ", times, " times, and until '", until->word, "' is still false",
                test ? test->values_text(state_) : "");
  }
  leave_loop(step);
  if (--repeats_open_ == 0) pool.keep_since(-1);
}

void Runner::run_for(Step& step) {
  const Node& each = step.keys->at("each");
  if (each.scalar("a name").empty()) each.expected("a name");
  Setup setup(context_, state_, *step.keys);
  std::vector<double> values;
  // A loop variable may decide shapes, so its values come from no result.
  for (const Node& item : step.keys->at("in").list("a list of numbers"))
    values.push_back(static_cast<double>(setup.fixed_number(item)));
  ++record_.steps[step.number].calls;
  if (values.empty()) return each.blame([&] { rehearse_unused(step, each.word); });
  each.blame([&] { enter_loop(step, each.word, static_cast<double>(values.size())); });
  state_.loops.back().rises = std::adjacent_find(values.begin(), values.end(), std::greater_equal()) == values.end();
  for (Index pass = first_pass(); pass < std::ssize(values); ++pass) {
    begin_pass(pass, values[pass]);
    if (!resume_)
      state_.earlier_passes.erase(state_.earlier_passes.upper_bound(step.number),
                                  state_.earlier_passes.lower_bound(step.end));
    finish_pass(step);
    if (rehearses() && plans_made_ > most_rehearsed_plans) break;
  }
  leave_loop(step);
}

}  // namespace tessella::detail
