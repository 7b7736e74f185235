#include "tessella/problem/detail/run.hpp"

#include <fmt/core.h>
#include <csignal>

#include "commands.hpp"
#include "progress.hpp"
#include "table.hpp"

namespace tessella::app {
namespace {

/// EX_TEMPFAIL: a job script may start the run again.
constexpr int stopped_status = 75;

std::atomic<bool> asked_to_stop = false;

void stop_on_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) { asked_to_stop = true; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGTERM, SIGUSR1}) sigaction(signal, &action, nullptr);
}

detail::RunRecord run_in_view(const detail::Document& document, detail::Space::Kind kind, const Arguments& arguments,
                              const Session& session) {
  detail::RunRequest request{.output_folder = arguments.output_dir,
                             .warn = warn,
                             .restart = arguments.restart,
                             .stop = &asked_to_stop,
                             .team = arguments.team,
                             .warning = arguments.team.first(session.warning)};
  std::optional<ProgressDisplay> display;
  if (!arguments.quiet && arguments.team.leads()) {
    ProgressDisplay& shown = display.emplace();
    request.warn = [&shown](const std::string& warning) { shown.tell(warning); };
    request.progress = [&shown](const detail::Progress& progress) { shown.note(progress); };
  }
  return detail::run_document(document, detail::Space::default_instance(kind), request);
}

void print_summary(const detail::RunRecord& record) {
  fmt::print("{} on {}{}{}\n", record.space, record.device,
             record.ranks > 1 ? fmt::format(", {} ranks", record.ranks) : "",
             record.space == "OpenMP" ? fmt::format(", {} threads", record.threads) : "");
  std::vector<std::vector<std::string>> rows{{"line", "step", "algorithm", "calls", "time", "GB/s"}};
  for (const detail::StepRecord& step : record.steps) {
    rows.push_back(
        {std::to_string(step.line), std::string(2 * step.depth, ' ') + step.kind,
         step.algorithm + (step.fused.empty() ? "" : " (fused: " + step.fused + ")") + (step.tuned ? " (tuned)" : ""),
         std::to_string(step.calls), time_text(step.seconds),
         step.bytes > 0 && step.seconds > 0 && !step.outputs.empty()
             ? fmt::format("{:.1f}", step.bytes / step.seconds * 1e-9)
             : ""});
  }
  if (!record.steps.empty()) print_table(rows, "rllrrr");
  for (const detail::Scalar& result : record.results) {
    const detail::Value& value = result.history.back().value;
    fmt::print("{} = {}{}\n", result.name,
               value.histogram ? fmt::format("a histogram of {} bins", value.histogram->counts.size()) : value.text(),
               result.history.size() > 1 ? fmt::format(" (the last of {})", result.history.size()) : "");
  }
}

}  // namespace

int run(const Arguments& arguments) {
  const detail::Document document = load_document(arguments);
  const detail::Space::Kind kind = detail::chosen_space(document);
  if (arguments.team.leads()) require_report_writable(arguments);
  if (detail::has_step(document, "checkpoint")) stop_on_signals();
  const Session session(arguments);
  const detail::RunRecord record = run_in_view(document, kind, arguments, session);
  if (!arguments.quiet && arguments.team.leads()) print_summary(record);
  std::fflush(stdout);
  if (!record.failure.empty()) warn(record.failure);
  if (arguments.team.leads()) write_report(arguments, detail::report_json(record));
  if (record.stopped) {
    warn(fmt::format("stopped by a signal; --restart '{}' goes on from here", record.checkpoint));
    return stopped_status;
  }
  return record.failure.empty() ? 0 : 1;
}

}  // namespace tessella::app
