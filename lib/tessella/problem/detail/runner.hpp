#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "tessella/core/detail/gpu/device.hpp"
#include "tessella/problem/detail/checkpoint/reader.hpp"
#include "tessella/problem/detail/divergence.hpp"
#include "tessella/problem/detail/document.hpp"
#include "tessella/problem/detail/executor.hpp"
#include "tessella/problem/detail/record.hpp"

namespace tessella::detail {

class ScalarFormula;

using KnownCells = std::map<std::string, std::shared_ptr<const SmallArray>>;

/// Walks a problem's declarations and steps. In a space that only plans, that is a rehearsal: it finds the problem's
/// mistakes, shapes, algorithms and peak memory with the very code that runs it.
class Runner {
 public:
  /// With `tunes`, loops make one pass, steps with effects are left out, and the others time their tiles.
  Runner(const Document& document, Context context, std::size_t room, bool tunes = false);

  /// Without `fills`, they get no cells.
  void load_fields(const KnownCells& known = {}, bool fills = true);
  /// In place of `load_fields`.
  void restore(const Path& path);
  /// Returns false if it stopped when asked to.
  bool run_steps();
  /// Leaves each bound field's value in its View.
  void hand_back();
  /// Ends a run, failed or not.
  RunRecord finish();

  const std::set<std::string>& wanted_cells() const { return context_.wanted_cells; }
  const std::set<int>& cramped() const { return context_.cramped; }
  std::vector<std::string> names() const { return state_.all_names(); }
  /// Takes the names and the steps' results that a rehearsal found.
  void foresee(std::vector<std::string> names, const std::vector<StepRecord>& steps);
  /// Reads these fields to the host.
  KnownCells cells_of(const std::set<std::string>& names) const;

 private:
  struct Step {
    const Node* name;
    const Node* keys;
    const StepDefinition* definition;
    int number;
    int end = 0;  ///< the number after that of its last inner step
    std::vector<Step> body{};
    std::optional<PlannedStep> planned{};
    std::optional<PlannedStep> blocked{};
    std::string tallied_next{};
    std::unique_ptr<Contract> every_contract{};
    Index every = 1;
    bool warned = false;
  };

  bool watches() const { return !rehearses() && !tunes_ && !state_.loops.empty(); }
  bool rehearses() const { return !context_.space.can_run(); }
  std::vector<Step> read_steps(const Node& list, int depth);
  void run(Step& step);
  bool is_due(Step& step);
  PlannedStep& plan(Step& step);
  void run_action(Step& step, int position);
  void execute(Step& step, const PlannedStep& planned);
  void free_unused(const Step* done);
  void tune(const Step& step, const Contract& contract);

  // In restart.cpp.
  struct Stopped {};
  /// Whether the run that saved the checkpoint had finished this step.
  bool was_done(const Step& step);
  void stop_if_asked(const Step& done);
  /// Those in the innermost open loop around `done` first.
  std::vector<Step*> checkpoint_steps(const Step& done);
  void mark_checkpoints_finished();

  // In loops.cpp.
  Index first_pass() const { return resume_ ? resume_->loops[state_.loops.size() - 1].pass : 0; }
  void enter_loop(const Step& step, const std::string& variable, double passes);
  void leave_loop(const Step& step);
  /// Whether this run of the innermost loop has made each result in the formula that its steps make.
  bool is_current(const ScalarFormula& formula, const Step& loop) const;
  void begin_pass(Index pass, double value);
  /// The steps of the loop from number `first` on.
  void finish_pass(Step& loop, std::size_t first = 0);
  void run_repeat(Step& step);
  void run_for(Step& step);
  void rehearse_unused(Step& step, const std::string& variable);
  void warn_if_unstable(Step& loop);

  // In time_blocking.cpp.
  /// The loop's one step that runs on every pass, if it can take several at once.
  Step* blocking_step(Step& loop);
  void rehearse_block(Step& loop, Index times);
  /// Takes passes from `pass` on at once, if nothing needs the fields in between and `ends` no earlier one. Returns the
  /// last, or nothing.
  std::optional<Index> run_block(Step& loop, Index pass, Index times, const std::function<bool()>& ends);

  const Document& document_;
  Context context_;
  State state_;
  Executor executor_;
  DivergenceCheck divergence_;
  Stopwatch stopwatch_;
  bool tunes_;
  bool keeps_fields_;
  RunRecord record_;
  std::vector<Step> steps_;
  /// For each word, the last step outside all loops in which it stands.
  std::map<std::string, const Step*> last_uses_;
  std::optional<Resume> resume_;
  const Step* last_action_ = nullptr;
  Progress progress_;
  Index plans_made_ = 0;
  int repeats_open_ = 0;
};

}  // namespace tessella::detail
