#pragma once

#include "tessella/problem/detail/checkpoint/resume.hpp"
#include "tessella/problem/detail/passes/schedule.hpp"
#include "tessella/problem/detail/planning/scalar_formula.hpp"

namespace tessella::detail {

/// Carries out what the scheduler finds due.
class StepRunner {
 public:
  virtual ~StepRunner() = default;

  virtual void run(const Step& step) = 0;
  /// The passes of its loop that the step can take at once now.
  virtual int block_length(const Step& step) = 0;
  virtual void run_block(const Step& step) = 0;
  /// Whether a signal ends the run after that step. If so, it has been saved.
  virtual bool stops_after(const Step& done) = 0;

  /// Around each step outside all loops.
  virtual void begin_outer(const Step& /*step*/) {}
  virtual void end_outer(const Step& /*step*/) {}
  /// These are called while the loop is open.
  virtual void begin_loop(const Step& /*loop*/) {}
  virtual void begin_pass(const Step& /*loop*/) {}
  /// Around a pass of a `for`; the first unless it goes on from a checkpoint.
  virtual void begin_afresh(const Step& /*loop*/) {}
  virtual void end_pass(const Step& /*loop*/) {}
  virtual void end_loop(const Step& /*loop*/, bool /*failed*/) {}
};

/// Decides which step comes next. It knows loops, time, `every`, `until` and signals, and nothing of what a step does.
class Scheduler {
 public:
  Scheduler(const Model& model, const Schedule& schedule, State& state, StepRunner& runner,
            std::optional<Resume> resume = {})
      : model_(model), schedule_(schedule), state_(state), runner_(runner), resume_(std::move(resume)) {}

  /// Returns false if a signal has stopped it.
  bool run();

 private:
  struct Stopped {};

  const ScalarFormula& resolved(const Formula& formula);
  Index count(const Formula& formula, Index least);
  double interval(const Formula& formula);
  bool is_due(const Step& step);
  bool until_holds(const Step& loop);
  void stop_if_asked(const Step& done);

  void run(const Step& step);
  /// Of a repeat or an evolve.
  void run_passes(const Step& loop);
  /// These open the loop, and return its first pass to run.
  Index enter_repeat(const Step& loop);
  Index enter_evolve(const Step& loop);
  /// Whether the number may have changed since a loop that goes on from a checkpoint began.
  bool may_have_changed(const Formula& formula);
  /// Returns false if the innermost loop has no such pass.
  bool begin_pass(const Step& loop, Index pass);
  void advance_clock(const Step& loop);
  [[noreturn]] void fail_until(const Step& loop, const Formula& until);
  void run_for(const Step& loop);
  /// Returns the first pass to run.
  Index enter(const Step& loop, Index passes, bool rises = true);
  void leave(const Step& loop);
  /// The loop's steps from number `first` on.
  void finish_pass(const Step& loop, std::size_t first = 0);
  /// Takes passes from `pass` on at once, if nothing needs the fields in between. Returns the last, or nothing.
  std::optional<Index> run_block(const Step& loop, Index pass, bool is_first);

  const Model& model_;
  const Schedule& schedule_;
  State& state_;
  StepRunner& runner_;
  std::optional<Resume> resume_;
  std::map<const Formula*, ScalarFormula> formulas_;
  std::map<const Formula*, double> intervals_;  ///< of the open evolve
};

}  // namespace tessella::detail
