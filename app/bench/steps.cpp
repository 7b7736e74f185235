#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "bench.hpp"
#include "lone_rank.hpp"
#include "tessella/problem/run.hpp"

namespace tessella::app {
namespace {

constexpr int warm_passes = 2;  // a step's buffers swap, so the second pass still touches fresh memory
constexpr int most_passes = 201;

/// The times between the ends of a loop's passes.
class Laps {
 public:
  /// Returns whether there are enough.
  bool take(const detail::Space& space) {
    space.fence();
    const std::chrono::duration<double> lap = Clock::now() - last_;
    if (++passes_ > warm_passes) spent_ += seconds_.emplace_back(lap.count());
    last_ = Clock::now();
    return passes_ == most_passes || (seconds_.size() >= 3 && spent_ > 0.5) || spent_ > 2;
  }

  double median() {
    std::sort(seconds_.begin(), seconds_.end());
    return seconds_[seconds_.size() / 2];
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<double> seconds_;
  double spent_ = 0;
  int passes_ = 0;
  Clock::time_point last_ = Clock::now();
};

StepKind lap_step(const detail::Space& space, Laps& laps) {
  const auto plan = [&space, &laps](StepSetup& setup) -> StepWork {
    const ResultHandle done = setup.result("name");
    return [&space, &laps, done](const StepCall& call) { call.set(done, laps.take(space) ? 1 : 0); };
  };
  return {
      "lap", "time a pass", {{"name", "the result: 1 once there are enough laps", true, KeyType::result}}, plan, true};
}

}  // namespace

Timing time_step(const Bench& bench, const std::string& fields, const std::string& step, int batch, bool blocks,
                 const std::vector<std::string>& before, const std::string& definitions) {
  std::string preparation;
  for (const std::string& one : before) preparation += "- " + one + "\n";
  Problem problem = Problem::parse(fmt::format(
      "execution: {{space: {}, layout: {}, block_steps: {}, kernels: {}, decomposition: {}}}\ndefine: {{{}}}\nfields: "
      "{{{}}}\nsteps:\n{}"
      "- repeat: {{times: {}, until: done, may_diverge: {}, steps: [{{repeat: {{times: {}, steps: [{}]}}}}, {{lap: "
      "{{name: done}}}}]}}",
      bench.space.on_device() == detail::has_device ? "auto" : "openmp",
      bench.layout == detail::Layout::left ? "left" : "right", blocks ? "auto" : "1",
      bench.is_portable ? "portable" : "auto", bench.cuts > 1 ? fmt::format("[{0}, {0}, {0}]", bench.cuts) : "auto",
      definitions, fields, preparation, most_passes, bench.cuts > 1, batch, step));
  Laps laps;
  problem.add_step(lap_step(bench.space, laps));
  const Report report = problem.run({.ranks = LoneRank::of(bench.cuts * bench.cuts * bench.cuts)});
  const std::vector<StepSummary>& steps = report.summary().steps;
  const StepSummary& timed =
      steps[before.size() + (steps[before.size() + 2].algorithm.empty() && steps[before.size() + 3].depth > 2 ? 3 : 2)];
  return {laps.median() / batch, timed.algorithm + (timed.fused.empty() ? "" : ", " + timed.fused)};
}

}  // namespace tessella::app
