#include <fmt/format.h>

#include <system_error>
#include <tuple>

#include "commands.hpp"
#include "progress.hpp"
#include "signals.hpp"
#include "table.hpp"

namespace tessella::app {
namespace {

/// EX_TEMPFAIL: a job script may start the run again.
constexpr int stopped_status = 75;

const std::atomic<bool>* watch_for_stops(const Problem& problem, const Arguments& arguments) {
  if (!problem.has_checkpoint()) {
    if (arguments.stop_after.empty()) return nullptr;
    throw InputError("--stop-after: the problem has no checkpoint step, so a stop would lose the run");
  }
  const std::atomic<bool>& asked = stop_on_signals();
  if (!arguments.stop_after.empty()) stop_after(arguments.stop_after);
  return &asked;
}

/// A step's failure is in the report.
Report run_in_view(const Problem& problem, const Arguments& arguments, const Session& session,
                   const std::atomic<bool>* stop) {
  RunOptions options{.output_dir = arguments.output_dir,
                     .restart = arguments.restart,
                     .ranks = arguments.world,
                     .fresh = arguments.fresh,
                     .stop = stop,
                     .warn = warn,
                     .report = arguments.report};
  if (const std::string warning = arguments.world.first_text(session.warning); !warning.empty())
    options.warnings.push_back(warning);
  std::optional<ProgressDisplay> display;
  if (!arguments.quiet && arguments.world.rank() == 0) {
    ProgressDisplay& shown = display.emplace();
    options.warn = [&shown](const std::string& warning) { shown.tell(warning); };
    options.progress = [&shown](const Progress& progress) { shown.note(progress); };
  }
  try {
    return problem.run(options);
  } catch (const RunError& error) {
    return error.report();
  }
}

void print_summary(const Summary& summary) {
  fmt::print("{} on {}{}{}\n", summary.space, summary.device,
             summary.ranks > 1 ? fmt::format(", {} ranks", summary.ranks) : "",
             summary.space == "OpenMP" ? fmt::format(", {} threads", summary.threads) : "");
  for (const FieldSummary& field : summary.fields) {
    if (field.from_file)
      fmt::print("{}: {}, spacing {}\n", field.name, field.info.cells_text(), field.info.spacing_text());
  }
  std::vector<std::vector<std::string>> rows{{"line", "step", "algorithm", "calls", "time", "GB/s"}};
  for (const StepSummary& step : summary.steps) {
    rows.push_back(
        {std::to_string(step.line), std::string(2 * step.depth, ' ') + step.kind,
         step.algorithm + (step.fused.empty() ? "" : " (fused: " + step.fused + ")") + (step.tuned ? " (tuned)" : ""),
         std::to_string(step.calls), time_text(step.seconds),
         step.bytes > 0 && step.seconds > 0 && !step.outputs.empty()
             ? fmt::format("{:.1f}", step.bytes / step.seconds * 1e-9)
             : ""});
  }
  if (!summary.steps.empty()) print_table(rows, "rllrrr");
  for (const ResultSummary& result : summary.results) {
    fmt::print("{} = {}{}\n", result.name, result.latest,
               result.count > 1 ? fmt::format(" (the last of {})", result.count) : "");
  }
}

/// Returns whether it has arrived. The run's files and status do not depend on that.
bool show_summary(const Summary& summary) {
  try {
    print_summary(summary);
  } catch (const std::system_error&) {
    // The stream keeps its error.
  }
  const bool arrived = output_arrived();
  if (!arrived) std::ignore = std::freopen("/dev/null", "w", stdout);
  return arrived;
}

}  // namespace

int run(const Arguments& arguments) {
  const Problem problem = load_problem(arguments);
  const std::atomic<bool>* stop = watch_for_stops(problem, arguments);
  const Session session(arguments, problem.space());
  const Report report = run_in_view(problem, arguments, session, stop);
  const Summary& summary = report.summary();
  const bool is_root = arguments.world.rank() == 0;
  const bool shown = arguments.quiet || !is_root || show_summary(summary);
  if (!summary.error.empty()) warn(summary.error);
  if (is_root && !arguments.report.empty()) report.save(arguments.report);
  if (summary.stopped) {
    warn(fmt::format("stopped by a signal{}; --restart '{}' goes on from here",
                     arguments.stop_after.empty() ? "" : " or by --stop-after", summary.checkpoint));
    return stopped_status;
  }
  if (!shown && !summary.results.empty() && arguments.report.empty())
    throw Error("tessella: standard output cannot be written, so the results are lost; --report would keep them");
  return summary.error.empty() ? 0 : 1;
}

}  // namespace tessella::app
