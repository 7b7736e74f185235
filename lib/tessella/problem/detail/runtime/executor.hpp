#pragma once

#include "tessella/core/detail/gpu/device.hpp"
#include "tessella/distributed/detail/messages/poll.hpp"
#include "tessella/problem/detail/fields/declarations.hpp"
#include "tessella/problem/detail/passes/outputs.hpp"
#include "tessella/problem/detail/runtime/divergence.hpp"
#include "tessella/problem/detail/runtime/field_store.hpp"
#include "tessella/problem/detail/runtime/scheduler.hpp"

namespace tessella::detail {

/// Runs the step that it is given: plans it unless its plan still holds, calls it on the store's memory, and keeps its
/// account.
class Executor final : public StepRunner {
 public:
  Executor(const Context& context, const Schedule& schedule, State& state, FieldStore& store);

  /// Gives the declared fields their cells, but for those that have some or must wait for a step.
  void declare_fields();
  const StepPlan& plan(const Step& step);
  /// Waits for the work.
  std::vector<StepSummary> summaries();

  void run(const Step& step) override { run_at(step, step.number); }
  int block_length(const Step& step) override;
  void run_block(const Step& step) override;
  bool stops_after(const Step& done) override;
  void begin_outer(const Step& step) override;
  void end_outer(const Step& step) override { store_.free(schedule_[step].frees); }
  void begin_loop(const Step& loop) override { ++summaries_[loop.number].calls; }
  void begin_pass(const Step& loop) override;
  void begin_afresh(const Step& loop) override;
  void end_pass(const Step& loop) override;
  void end_loop(const Step& loop, bool failed) override;

 private:
  struct Plans {
    std::string region;
    std::optional<StepPlan> single{}, blocked{};
    Path file{};  ///< the last that it wrote
    Poll stops{};
  };

  /// A checkpoint that it writes goes on after step `position`.
  void run_at(const Step& step, int position);
  const Path& claim_file(const Step& step, const FileOutput& output);
  void execute(const Step& step, const StepPlan& plan, const Path* file = nullptr);

  const Context& context_;
  const Schedule& schedule_;
  State& state_;
  FieldStore& store_;
  PendingDeclarations pending_;
  DivergenceCheck divergence_;
  OutputClaims claims_;
  Stopwatch stopwatch_;
  std::vector<Plans> plans_;
  std::vector<StepSummary> summaries_;
  const Step* last_run_ = nullptr;
  Progress progress_;
};

}  // namespace tessella::detail
