#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "tessella/core/detail/device.hpp"
#include "tessella/problem/detail/document.hpp"
#include "tessella/problem/detail/executor.hpp"
#include "tessella/problem/detail/record.hpp"

namespace tessella::detail {

using KnownCells = std::map<std::string, std::shared_ptr<const SmallArray>>;

/// Walks a problem's declarations and steps. In a space that only plans, that is a rehearsal: it finds the problem's
/// mistakes, shapes, algorithms and peak memory with the very code that runs it.
class Runner {
 public:
  /// With `tunes`, loops make one pass, steps with effects are left out, and the others time their tiles.
  Runner(const Document& document, Context context, std::size_t room, bool tunes = false);

  void load_fields(const KnownCells& known = {});
  void run_steps();
  /// Leaves each bound field's value in its View.
  void hand_back();
  /// Ends a run, failed or not.
  RunRecord finish();

  const std::set<std::string>& wanted_cells() const { return context_.wanted_cells; }
  /// Reads these fields to the host.
  KnownCells cells_of(const std::set<std::string>& names) const;

 private:
  struct Step {
    const Node* name;
    const Node* keys;
    const StepDefinition* definition;
    int number;
    std::vector<Step> body{};
    std::optional<PlannedStep> planned{};
    std::unique_ptr<Contract> every_contract{};
    Index every = 1;
    bool warned = false;
  };

  bool rehearses() const { return !context_.space.can_run(); }
  std::vector<Step> read_steps(const Node& list, int depth);
  void run(Step& step);
  bool is_due(Step& step);
  PlannedStep& plan(Step& step);
  void run_action(Step& step);
  void tune(const Step& step, const Contract& contract);

  // In loops.cpp.
  void run_repeat(Step& step);
  void run_for(Step& step);
  void rehearse_unused(Step& step, const std::string& variable);
  void warn_if_unstable(Step& loop);
  static void after_loop(std::vector<Step>& body);

  const Document& document_;
  Context context_;
  State state_;
  Executor executor_;
  Stopwatch stopwatch_;
  bool tunes_;
  RunRecord record_;
  std::vector<Step> steps_;
  Index plans_made_ = 0;
  int repeats_open_ = 0;
};

}  // namespace tessella::detail
