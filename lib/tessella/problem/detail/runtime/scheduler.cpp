#include "tessella/problem/detail/runtime/scheduler.hpp"

#include <algorithm>
#include <span>

namespace tessella::detail {

bool Scheduler::run() {
  try {
    for (const Step& step : model_.steps) {
      runner_.begin_outer(step);
      run(step);
      runner_.end_outer(step);
      if (&step != &model_.steps.back()) stop_if_asked(step);
    }
  } catch (const Stopped&) {
    return false;
  }
  return true;
}

const ScalarFormula& Scheduler::resolved(const Formula& formula) {
  return formulas_.try_emplace(&formula, state_, formula, &model_.grid).first->second;
}

Index Scheduler::count(const Formula& formula, Index least) {
  return whole_from(formula, resolved(formula)(state_), least, most_passes);
}

bool Scheduler::is_due(const Step& step) {
  return !step.every || (state_.step().value_or(0) + 1) % count(*step.every, 1) == 0;
}

/// It waits for each result that the loop makes, until this run of the loop has made it. NaN is not true.
bool Scheduler::until_holds(const Step& loop) {
  if (!loop.head.until) return false;
  const std::set<std::string>& made_inside = schedule_[loop].results;
  for (const Expression& part : loop.head.until->syntax.expressions) {
    if (part.kind != Expression::Kind::name) continue;
    const auto name = state_.find(part.name);
    if (!name && std::ranges::count(state_.foreseen, part.name) > 0) return false;
    if (!name) continue;
    const Scalar& scalar = state_.scalars[name->number];
    const History& history = scalar.history;
    const bool is_new = !history.empty() && history.pass(history.size() - 1) >= state_.loops.back().first;
    if (!is_new && (!scalar.value || made_inside.contains(part.name))) return false;
  }
  return std::abs(resolved(*loop.head.until)(state_)) > 0;
}

void Scheduler::stop_if_asked(const Step& done) {
  if (!resume_ && runner_.stops_after(done)) throw Stopped();
}

void Scheduler::run(const Step& step) {
  if (resume_ && resume_->was_done(step)) {
    if (!resume_->arrives_at(step, state_)) return;
    const bool is_unfinished = resume_->is_unfinished;
    resume_.reset();
    if (!is_unfinished) return;
  }
  step.name.blame([&] {
    if (step.is_loop()) return step.repeats() ? run_repeat(step) : run_for(step);
    if (is_due(step)) runner_.run(step);
  });
  if (state_.is_step_unfinished) stop_if_asked(step);
}

Index Scheduler::enter(const Step& loop, Index passes, const std::vector<double>& values) {
  state_.enter_loop(loop, static_cast<double>(passes), values);
  state_.loops.back().earlier = state_.earlier_passes[loop.number];
  runner_.begin_loop(loop);
  return resume_ ? resume_->reopen_loop(state_) : 0;
}

void Scheduler::leave(const Step& loop) {
  if (const Loop& open = state_.loops.back(); open.passes > 0) state_.earlier_passes[loop.number] += open.pass + 1;
  runner_.end_loop(loop, false);
  state_.leave_loop();
}

void Scheduler::finish_pass(const Step& loop, std::size_t first) {
  for (const Step& inner : std::span(loop.body).subspan(first)) run(inner);
  if (!loop.body.empty()) stop_if_asked(loop.body.back());
}

void Scheduler::run_repeat(const Step& loop) {
  const auto& [given, until] = std::tie(loop.head.times, loop.head.until);
  if (!given) return;
  // Results may have changed since a loop that goes on from a checkpoint began.
  const auto is_result = [&](int scalar) { return state_.scalars[scalar].kind == Scalar::Kind::result; };
  const bool is_saved = resume_ && std::ranges::any_of(resolved(*given).scalars(), is_result);
  const Index times = is_saved ? static_cast<Index>(resume_->loops[state_.loops.size()].passes) : count(*given, 0);
  bool met = false;
  for (Index first = enter(loop, times), pass = first; pass < times && !met; ++pass) {
    state_.begin_pass(pass, static_cast<double>(pass));
    runner_.begin_pass(loop);
    const auto last = run_block(loop, pass, times, pass == first);
    last ? void(pass = *last) : finish_pass(loop);
    met = until_holds(loop);
  }
  if (until && !met) {
    runner_.end_loop(loop, true);
    const auto is_made = [&](const std::string& name) {
      return state_.find(name) || std::ranges::count(state_.foreseen, name) == 0;
    };
    until->fail("the repeat used up its ", times, " times, and until '", until->word, "' is still false",
                std::ranges::all_of(names_in(until->syntax), is_made) ? resolved(*until).values_text(state_) : "");
  }
  leave(loop);
}

void Scheduler::run_for(const Step& loop) {
  const std::vector<double> values = loop_values(state_, loop);
  for (Index pass = enter(loop, std::ssize(values), values); pass < std::ssize(values); ++pass) {
    state_.begin_pass(pass, values[pass]);
    runner_.begin_pass(loop);
    if (auto& earlier = state_.earlier_passes; !resume_)
      earlier.erase(earlier.upper_bound(loop.number), earlier.lower_bound(loop.end));
    finish_pass(loop);
  }
  leave(loop);
}

std::optional<Index> Scheduler::run_block(const Step& loop, Index pass, Index times, bool is_first) {
  const Step* step = schedule_[loop].blocked;
  // Before a first test, it is not known whether the loop ends before its steps have made a new result.
  if (step == nullptr || resume_ || times - pass < 2 || (loop.head.until && is_first)) return std::nullopt;
  const Index last = pass + runner_.block_length(*step) - 1;
  bool quiet = pass < last && last < times;
  for (Index each = pass; each <= last && quiet; ++each) {
    state_.begin_pass(each, static_cast<double>(each));
    for (const Step& other : loop.body) {
      if (&other != step && (each < last || &other < step)) quiet &= !is_due(other);
    }
    quiet &= each == last || !until_holds(loop);
  }
  state_.begin_pass(pass, static_cast<double>(pass));
  if (!quiet) return std::nullopt;

  step->name.blame([&] { runner_.run_block(*step); });
  state_.begin_pass(last, static_cast<double>(last));
  finish_pass(loop, step - loop.body.data() + 1);
  return last;
}

}  // namespace tessella::detail
