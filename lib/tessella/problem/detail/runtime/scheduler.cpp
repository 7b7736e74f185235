#include "tessella/problem/detail/runtime/scheduler.hpp"

#include <algorithm>
#include <span>

#include "tessella/problem/detail/batches/bad_files.hpp"
#include "tessella/problem/detail/batches/sweep.hpp"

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

double Scheduler::interval(const Formula& formula) {
  const auto value = static_cast<double>(resolved(formula)(state_));
  state_.evolve()->clock.require_advance(formula, "interval", value);
  if (const double first = intervals_.try_emplace(&formula, value).first->second; value != first)
    formula.fail("an interval stays the same throughout its evolve, but this has changed from ", first, " to ", value);
  return value;
}

bool Scheduler::is_due(const Step& step) {
  if (step.interval) return state_.evolve()->clock.is_at_multiple(interval(*step.interval));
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
    if (step.is_loop()) return step.repeats() ? run_passes(step) : run_for(step);
    if (is_due(step)) runner_.run(step);
  });
  if (state_.is_step_unfinished) stop_if_asked(step);
}

Index Scheduler::enter(const Step& loop, Index passes, bool rises) {
  state_.enter_loop(loop, static_cast<double>(passes), rises);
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

bool Scheduler::may_have_changed(const Formula& formula) {
  return std::ranges::any_of(resolved(formula).scalars(), [&](int scalar) {
    return scalar == state_.time || state_.scalars[scalar].kind == Scalar::Kind::result;
  });
}

Index Scheduler::enter_repeat(const Step& loop) {
  const auto& times = loop.keys.at<Formula>("times");
  const bool is_saved = resume_ && may_have_changed(times);
  return enter(loop, is_saved ? static_cast<Index>(resume_->loops[state_.loops.size()].passes) : count(times, 0));
}

Index Scheduler::enter_evolve(const Step& loop) {
  const auto value = [&](const char* key) { return static_cast<double>(resolved(loop.keys.at<Formula>(key))(state_)); };
  Clock clock = resume_ ? resume_->loops[state_.loops.size()].clock
                        : Clock::between(loop.keys, loop.keys.has("from") ? value("from") : 0, value("to"));
  if (resume_ && !may_have_changed(loop.keys.at<Formula>("to"))) clock.end = value("to");
  const Index first = enter(loop, resume_ ? static_cast<Index>(resume_->loops[state_.loops.size()].passes) : 0);
  state_.set_clock(clock);
  intervals_.clear();
  return first;
}

void Scheduler::advance_clock(const Step& loop) {
  Loop& open = state_.loops.back();
  Clock clock = open.clock;
  const auto& step = loop.keys.at<Formula>("dt");
  const auto dt = static_cast<double>(resolved(step)(state_));
  clock.require_advance(step, "dt", dt);
  double landing = clock.end;
  for (int inner = loop.number; inner < loop.end; ++inner) {
    if (const auto& given = model_.all_steps[inner]->interval)
      landing = lesser(landing, clock.next_multiple(interval(*given)));
  }
  open.passes = static_cast<double>(open.pass) + clock.steps_left(dt);
  clock.advance(dt, landing);
  state_.set_clock(clock);
}

bool Scheduler::begin_pass(const Step& loop, Index pass) {
  const Loop& open = state_.loops.back();
  // A checkpoint has the clock of the pass that it was saved in.
  const bool advances = loop.evolves() && !resume_;
  if (advances ? open.clock.time >= open.clock.end : static_cast<double>(pass) >= open.passes) return false;
  state_.begin_pass(pass, static_cast<double>(pass));
  if (advances) advance_clock(loop);
  return true;
}

void Scheduler::run_passes(const Step& loop) {
  const Index first = loop.evolves() ? enter_evolve(loop) : enter_repeat(loop);
  bool met = false;
  for (Index pass = first; !met && begin_pass(loop, pass); ++pass) {
    runner_.begin_pass(loop);
    const auto last = run_block(loop, pass, pass == first);
    last ? void(pass = *last) : finish_pass(loop);
    met = until_holds(loop);
  }
  if (loop.head.until && !met) fail_until(loop, *loop.head.until);
  leave(loop);
}

void Scheduler::fail_until(const Step& loop, const Formula& until) {
  const Loop& open = state_.loops.back();
  const std::string end = loop.evolves() ? text("the evolve has reached t = ", open.clock.time)
                                         : text("the repeat used up its ", static_cast<Index>(open.passes), " times");
  runner_.end_loop(loop, true);
  const auto is_made = [&](const std::string& name) {
    return state_.find(name) || std::ranges::count(state_.foreseen, name) == 0;
  };
  until.fail(end, ", and until '", until.word, "' is still false",
             std::ranges::all_of(names_in(until.syntax), is_made) ? resolved(until).values_text(state_) : "");
}

void Scheduler::run_for(const Step& loop) {
  const Sweep values(model_, state_, loop);
  for (Index pass = enter(loop, values.size(), values.rises()); pass < values.size(); ++pass) {
    state_.begin_pass(pass, values[pass]);
    runner_.begin_pass(loop);
    if (auto& earlier = state_.earlier_passes; !resume_) {
      earlier.erase(earlier.upper_bound(loop.number), earlier.lower_bound(loop.end));
      runner_.begin_afresh(loop);
    }
    const auto run_pass = [&] {
      finish_pass(loop);
      runner_.end_pass(loop);
    };
    loop.head.over_files ? for_file(state_.file_of(state_.loops.back().variable), run_pass) : run_pass();
  }
  leave(loop);
}

std::optional<Index> Scheduler::run_block(const Step& loop, Index pass, bool is_first) {
  const Step* step = schedule_[loop].blocked;
  const Loop& open = state_.loops.back();
  // Before a first test, it is not known whether the loop ends before its steps have made a new result.
  if (step == nullptr || resume_ || open.passes - static_cast<double>(pass) < 2 || (loop.head.until && is_first))
    return std::nullopt;
  const Index last = pass + runner_.block_length(*step) - 1;
  if (last == pass) return std::nullopt;
  const Clock first = open.clock;
  const auto go_to = [&](Index each, const Clock& clock) {
    state_.begin_pass(each, static_cast<double>(each));
    if (loop.evolves()) state_.set_clock(clock);
  };
  bool quiet = true;
  for (Index each = pass; each <= last && quiet; ++each) {
    quiet = each == pass || (begin_pass(loop, each) && open.clock.dt == first.dt);
    for (const Step& other : loop.body) {
      if (&other != step && (each < last || &other < step)) quiet = quiet && !is_due(other);
    }
    quiet = quiet && (each == last || !until_holds(loop));
  }
  const Clock reached = open.clock;
  go_to(pass, first);
  if (!quiet) return std::nullopt;

  step->name.blame([&] { runner_.run_block(*step); });
  go_to(last, reached);
  finish_pass(loop, step - loop.body.data() + 1);
  return last;
}

}  // namespace tessella::detail
