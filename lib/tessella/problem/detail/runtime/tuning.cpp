#include "tessella/problem/detail/runtime/tuning.hpp"

#include <algorithm>

#include "tessella/problem/detail/passes/walk.hpp"
#include "tessella/problem/detail/planning/tiles.hpp"

namespace tessella::detail {
namespace {

class TuningWalk final : public Walk {
 public:
  TuningWalk(const Context& context, State& state, FieldStore& store, Executor& executor,
             std::vector<TileRanking>& rankings)
      : Walk(context.model, state),
        context_(context),
        state_(state),
        store_(store),
        executor_(executor),
        rankings_(rankings) {}

 private:
  bool goes_on(const Loop& loop) override { return !loop.repeats() && !loop.step->head.over_files; }

  void begin_pass(const Step& loop) override { executor_.begin_afresh(loop); }

  void visit(const Step& step) override {
    if (step.kind->traits.has_effects) return;
    const Contract& contract = executor_.plan(step).contract;
    const auto& tuning = contract.tuning;
    if (tuning && !contract.writes.empty() && std::ranges::count(rankings_, tuning->key, &TileRanking::key) == 0)
      rankings_.push_back(rank(step, contract, tuning->key));
    executor_.run(step);
  }

  TileRanking rank(const Step& step, const Contract& contract, const std::string& key) {
    std::vector<Array> in(contract.reads.size()), out;
    std::vector<AllocationPtr> allocations;
    std::ranges::transform(contract.reads, in.begin(), [&](int field) { return state_.fields[field].array; });
    for (const Contract::Write& write : contract.writes)
      std::tie(out.emplace_back(), allocations.emplace_back()) = store_.spare(write.info);
    TileRanking ranking = rank_tiles(context_.space, key, out, [&](const Index3& tile) -> std::function<void()> {
      const StepPlan plan = plan_step(context_, state_, step, {.tile = tile});
      const Buffer workspace = context_.space.allocate("tessella::workspace", plan.contract.workspace);
      return [&, work = plan.work, workspace] {
        const StepArguments arguments{in, out, workspace.get(), state_, context_.space};
        work(StepCall(arguments));
      };
    });
    ranking.step = text(step.name.word, " on line ", step.name.line);
    return ranking;
  }

  const Context& context_;
  State& state_;
  FieldStore& store_;
  Executor& executor_;
  std::vector<TileRanking>& rankings_;
};

}  // namespace

void tune_steps(const Context& context, State& state, FieldStore& store, Executor& executor,
                std::vector<TileRanking>& rankings) {
  TuningWalk tuning(context, state, store, executor, rankings);
  for (const Step& step : context.model.steps) {
    tuning.walk(step);
    executor.end_outer(step);
  }
}

}  // namespace tessella::detail
