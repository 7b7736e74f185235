#include "tessella/problem/detail/runtime/executor.hpp"

#include <algorithm>

#include "tessella/core/cancellation.hpp"
#include "tessella/core/detail/exec/profiling.hpp"
#include "tessella/problem/detail/checkpoint/writer.hpp"
#include "tessella/problem/detail/report/summary.hpp"

namespace tessella::detail {

Executor::Executor(const Context& context, const Schedule& schedule, State& state, FieldStore& store)
    : context_(context),
      schedule_(schedule),
      state_(state),
      store_(store),
      pending_(context.model),
      divergence_(context, state),
      stopwatch_(context.space),
      summaries_(step_summaries(context.model, schedule)) {
  for (const Step* step : context.model.all_steps)
    plans_.push_back({text("tessella::step::", step->name.word, " on line ", step->name.line)});
}

void Executor::declare_fields() {
  pending_.declare_due(state_, [this](const Declaration& field) {
    const ProfilingRegion region("tessella::field::" + field.name.word);
    const StepPlan declaration = plan_declaration(context_, state_, field);
    store_.declare(declaration.contract, declaration.work);
  });
}

const StepPlan& Executor::plan(const Step& step) {
  Plans& plans = plans_[step.number];
  if (plans.single && plans.single->contract.holds(state_)) return *plans.single;
  plans.blocked.reset();
  const StepPlan& made = plans.single.emplace(plan_step(context_, state_, step, {schedule_[step].statistics_of}));
  note_plan(made.contract, state_, summaries_[step.number]);
  return made;
}

const Path& Executor::claim_file(const Step& step, const FileOutput& output) {
  const std::vector<Path> paths = output.paths(state_);
  Path& last = plans_[step.number].file;
  const bool is_folder = output.format != nullptr && output.format->write_folder != nullptr;  // which may gain files
  for (std::size_t i = 0; i < paths.size() && context_.comm().is_root(); ++i) {
    with_path(paths[i], [&] {
      if ((paths[0] != last || is_folder) && !output.overwrites) output.require_harmless(paths[i]);
      claims_.claim(step, output, paths[i], loop_values_for(state_, output.name));
    });
  }
  return last = paths[0];
}

void Executor::run_at(const Step& step, int position) {
  const ProfilingRegion region(plans_[step.number].region);
  state_.position = position;
  stopwatch_.charge(step.number);
  const StepPlan& planned = plan(step);
  const auto& output = planned.contract.output;
  if (output && !state_.loops.empty()) divergence_.verify();
  execute(step, planned, output ? &claim_file(step, *output) : nullptr);
  declare_fields();
}

void Executor::execute(const Step& step, const StepPlan& plan, const Path* file) {
  const Contract& contract = plan.contract;
  CancellationScope::throw_if_cancelled();
  last_run_ = &step;
  note_call(contract, state_, summaries_[step.number]);
  if (state_.loops.empty()) return store_.execute(contract, plan.work, {}, file);
  store_.execute(contract, plan.work, divergence_.before(step, contract), file);
  divergence_.after(step, contract);
}

/// A single pass comes first, which settles the fields' types.
int Executor::block_length(const Step& step) {
  auto& [region, single, blocked, file, stops] = plans_[step.number];
  if (!single || !single->contract.holds(state_)) return 1;
  if (std::ranges::any_of(single->contract.writes,
                          [&](const Contract::Write& write) { return !state_.fields[write.field].info; }))
    return 1;
  if (!blocked) {
    blocked = step.name.blame([&] { return plan_step(context_, state_, step, {.blocks_in_time = true}); });
    // The memory pass has not met the block if `times` or an `every` depends on a result.
    const bool fits = !schedule_[step].lacks_memory && store_.can_afford(blocked->contract, single->contract);
    if (context_.comm().any(!blocked->work || !fits)) blocked = StepPlan{};
  }
  return blocked->contract.passes;
}

void Executor::run_block(const Step& step) {
  const Plans& plans = plans_[step.number];
  const ProfilingRegion region(plans.region);
  stopwatch_.charge(step.number);
  if (plans.blocked) execute(step, *plans.blocked);
}

bool Executor::stops_after(const Step& done) {
  const std::atomic<bool>* stop = context_.options.stop;
  if (stop == nullptr) return false;
  const bool asked = stop->load(std::memory_order_relaxed);
  const bool ends_pass = !state_.loops.empty() && state_.loops.back().repeats();
  if (!state_.is_step_unfinished &&
      !(ends_pass ? plans_[done.number].stops.any(context_.comm(), asked) : context_.comm().any(asked)))
    return false;
  if (!context_.model.has_checkpoint()) return true;
  const Step* step = checkpoint_after(done, context_.model, state_);
  if (step == nullptr) {
    context_.warn(
        "warning: the run cannot stop yet: the name of its checkpoint needs a loop or a result that is still to come");
  } else if (step != last_run_) {
    step->name.blame([&] { run_at(*step, done.number); });
  }
  return step != nullptr;
}

void Executor::begin_outer(const Step& step) {
  progress_ = {progress_.step + 1, static_cast<int>(context_.model.steps.size()), step.name.line, step.name.word};
  if (context_.options.progress) context_.options.progress(progress_);
}

void Executor::begin_pass(const Step& loop) {
  CancellationScope::throw_if_cancelled();
  store_.begin_pass(loop);
  if (!context_.options.progress) return;
  progress_.done = 0;
  for (auto open = state_.loops.rbegin(); open != state_.loops.rend(); ++open)
    progress_.done = (progress_.done + static_cast<double>(open->pass)) / open->passes;
  const auto batch = std::ranges::find_if(state_.loops, [](const Loop& open) { return open.step->head.over_files; });
  progress_.files = batch != state_.loops.end() ? static_cast<Index>(batch->passes) : 0;
  progress_.file = progress_.files > 0 ? batch->pass + 1 : 0;
  progress_.file_name = progress_.files > 0 ? state_.file_of(batch->variable) : "";
  context_.options.progress(progress_);
}

void Executor::begin_afresh(const Step& loop) {
  if (!loop.is_batch()) return;
  pending_.begin_afresh(loop, state_);
  declare_fields();
  // A step that is not due for this file must not leave it the last one's number.
  const auto earlier = std::span(context_.model.all_steps).first(loop.number);
  for (const std::string& name : schedule_[loop].results) {
    const auto makes_it = [&](const Step* step) { return !step->is_loop() && schedule_[*step].results.contains(name); };
    if (const auto found = state_.find(name); found && std::ranges::none_of(earlier, makes_it))
      state_.scalars[found->number].value.reset();
  }
}

void Executor::end_pass(const Step& loop) {
  if (!loop.head.fresh.empty()) divergence_.verify();
}

void Executor::end_loop(const Step& loop, bool failed) {
  if (failed || loop.depth == 0) divergence_.verify();
  store_.end_loop(loop);
}

std::vector<StepSummary> Executor::summaries() {
  const std::vector<double>& seconds = stopwatch_.seconds();
  for (const Step* step : context_.model.all_steps) {
    for (int inner = step->number; inner < std::min<Index>(step->end, std::ssize(seconds)); ++inner)
      summaries_[step->number].seconds += seconds[inner];
  }
  return std::move(summaries_);
}

}  // namespace tessella::detail
