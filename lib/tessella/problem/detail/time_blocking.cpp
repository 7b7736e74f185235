#include <algorithm>

#include "tessella/problem/detail/runner.hpp"

// When the runner takes several passes of a repeat at once.
namespace tessella::detail {

Runner::Step* Runner::blocking_step(Step& loop) {
  const auto always = [](const Step& step) {
    return step.definition->keys.empty() || step.keys->find("every") == nullptr;
  };
  const auto found = std::find_if(loop.body.begin(), loop.body.end(), always);
  if (tunes_ || resume_ || context_.block_steps == 1 || std::count_if(loop.body.begin(), loop.body.end(), always) != 1)
    return nullptr;
  // A single pass comes first, which settles the fields' types.
  Step& step = *found;
  if (!step.planned || !step.planned->action.plan_blocked || !step.planned->contract.holds(state_)) return nullptr;
  if (!step.blocked) {
    Setup setup(context_, state_, *step.keys);
    Action action = step.name->blame([&] { return step.planned->action.plan_blocked(setup); });
    PlannedStep& blocked = step.blocked.emplace(PlannedStep{std::move(action), std::move(setup.contract)});
    bool lacks = !blocked.action.run || context_.cramped.contains(step.number);
    // The rehearsal has not looked for room if `times` or an `every` depends on a result.
    if (!rehearses()) lacks = context_.channel.comm.any(lacks || !executor_.has_room(blocked, *step.planned));
    if (lacks) blocked.action = {};
  }
  return step.blocked->action.run ? &step : nullptr;
}

void Runner::rehearse_block(Step& loop, Index times) {
  Step* step = blocking_step(loop);
  if (step == nullptr || !step->blocked || !step->planned) return;
  const PlannedStep& blocked = *step->blocked;
  const auto interrupts = [&](const Step& other) { return &other != step && other.every < blocked.action.passes; };
  if (times < blocked.action.passes || std::any_of(loop.body.begin(), loop.body.end(), interrupts)) return;
  if (!executor_.has_room(blocked, *step->planned)) return void(context_.cramped.insert(step->number));
  step->name->blame([&] { execute(*step, blocked); });
}

std::optional<Index> Runner::run_block(Step& loop, Index pass, Index times, const std::function<bool()>& ends) {
  Step* step = rehearses() || times - pass < 2 ? nullptr : blocking_step(loop);
  if (step == nullptr || !step->blocked) return std::nullopt;
  const PlannedStep& blocked = *step->blocked;
  const Index last = pass + blocked.action.passes - 1;
  bool quiet = last < times;
  for (Index each = pass; each <= last && quiet; ++each) {
    state_.begin_pass(each, static_cast<double>(each));
    for (Step& other : loop.body) {
      if (&other != step && (each < last || &other < step)) quiet &= !is_due(other);
    }
    quiet &= each == last || !ends();
  }
  state_.begin_pass(pass, static_cast<double>(pass));
  if (!quiet) return std::nullopt;

  stopwatch_.charge(step->number);
  step->name->blame([&] { execute(*step, blocked); });
  state_.begin_pass(last, static_cast<double>(last));
  finish_pass(loop, step - loop.body.data() + 1);
  return last;
}

}  // namespace tessella::detail
