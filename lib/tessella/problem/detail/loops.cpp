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

}  // namespace

void Runner::after_loop(std::vector<Step>& body, bool failed) {
  for (Step& step : body) {
    if (step.planned && step.planned->action.after_loop) step.planned->action.after_loop(failed);
    after_loop(step.body, failed);
  }
}

void Runner::rehearse_unused(Step& step, const std::string& variable) {
  if (!rehearses()) return;
  const State before = state_;
  state_.enter_loop(variable, 1);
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
  const auto holds = [&] { return test && test->ready(state_) && std::abs((*test)(state_)) > 0; };  // NaN is not true
  bool met = false;
  ++repeats_open_;
  state_.enter_loop("", static_cast<double>(times));
  try {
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
  } catch (...) {
    if (!rehearses()) after_loop(step.body, true);
    throw;
  }
  if (!rehearses()) after_loop(step.body, false);
  if (rehearses() && times > 1 && !step.warned && plans_made_ > plans_before) warn_if_unstable(step);
  if (until != nullptr && !met && !rehearses() && !tunes_) {
    until->fail("the repeat used up its ", times, " times, and until '", until->word, "' is still false",
                test ? test->values_text(state_) : "");
  }
  state_.leave_loop();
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
  each.blame([&] { state_.enter_loop(each.word, static_cast<double>(values.size())); });
  for (Index pass = first_pass(); pass < std::ssize(values); ++pass) {
    begin_pass(pass, values[pass]);
    finish_pass(step);
    if (rehearses() && plans_made_ > most_rehearsed_plans) break;
  }
  state_.leave_loop();
}

}  // namespace tessella::detail
