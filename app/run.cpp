#include "tessella/problem/detail/run.hpp"

#include <fmt/format.h>

#include "commands.hpp"
#include "progress.hpp"
#include "signals.hpp"
#include "table.hpp"

namespace tessella::app {
namespace {

/// EX_TEMPFAIL: a job script may start the run again.
constexpr int stopped_status = 75;

const std::atomic<bool>* watch_for_stops(const detail::Document& document, const Arguments& arguments) {
  if (!detail::has_step(document, "checkpoint")) {
    if (arguments.stop_after.empty()) return nullptr;
    throw InputError("--stop-after: the problem has no checkpoint step, so a stop would lose the run");
  }
  const std::atomic<bool>& asked = stop_on_signals();
  if (!arguments.stop_after.empty()) stop_after(arguments.stop_after);
  return &asked;
}

detail::RunRecord run_in_view(const detail::Document& document, detail::Space::Kind kind, const Arguments& arguments,
                              const Session& session, const std::atomic<bool>* stop) {
  detail::RunRequest request{.output_folder = arguments.output_dir,
                             .warn = warn,
                             .restart = arguments.restart,
                             .stop = stop,
                             .comm = arguments.comm,
                             .warning = arguments.comm.first(session.warning),
                             .fresh = arguments.fresh,
                             .report = arguments.report};
  std::optional<ProgressDisplay> display;
  if (!arguments.quiet && arguments.comm.is_root()) {
    ProgressDisplay& shown = display.emplace();
    request.warn = [&shown](const std::string& warning) { shown.tell(warning); };
    request.progress = [&shown](const detail::Progress& progress) { shown.note(progress); };
  }
  return detail::run_document(document, detail::Space::default_instance(kind), request);
}

std::string value_text(const detail::Value& value) {
  if (!value.histogram) return value.text();
  const detail::Histogram& histogram = *value.histogram;
  return fmt::format("a histogram of {} bins", histogram.counts.size()) +
         (histogram.has_outliers()
              ? fmt::format("; {} cells below, {} above and {} NaN", histogram.below, histogram.above, histogram.nan)
              : "");
}

void print_summary(const detail::RunRecord& record) {
  fmt::print("{} on {}{}{}\n", record.space, record.device,
             record.ranks > 1 ? fmt::format(", {} ranks", record.ranks) : "",
             record.space == "OpenMP" ? fmt::format(", {} threads", record.threads) : "");
  for (const detail::FieldRecord& field : record.fields) {
    if (field.from_file)
      fmt::print("{}: {}, spacing {}\n", field.name, field.info.text(),
                 spacing_text(field.info.grid, field.spacing_from));
  }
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
    fmt::print("{} = {}{}\n", result.name, value_text(result.history.last()),
               result.history.size() > 1 ? fmt::format(" (the last of {})", result.history.size()) : "");
  }
}

/// Returns whether it has arrived. The run's files and status do not depend on that.
bool show_summary(const detail::RunRecord& record) {
  try {
    print_summary(record);
  } catch (const std::system_error&) {
    // The stream keeps its error.
  }
  const bool arrived = output_arrived();
  if (!arrived) std::ignore = std::freopen("/dev/null", "w", stdout);
  return arrived;
}

}  // namespace

int run(const Arguments& arguments) {
  const detail::Document document = load_document(arguments);
  const detail::Space::Kind kind = detail::chosen_space(document);
  if (arguments.comm.is_root()) require_report_writable(arguments);
  const std::atomic<bool>* stop = watch_for_stops(document, arguments);
  const Session session(arguments);
  const detail::RunRecord record = run_in_view(document, kind, arguments, session, stop);
  const bool shown = arguments.quiet || !arguments.comm.is_root() || show_summary(record);
  if (!record.failure.empty()) warn(record.failure);
  if (arguments.comm.is_root()) write_report(arguments, std::bind_front(detail::write_report, std::cref(record)));
  if (record.stopped) {
    warn(fmt::format("stopped by a signal{}; --restart '{}' goes on from here",
                     arguments.stop_after.empty() ? "" : " or by --stop-after", record.checkpoint));
    return stopped_status;
  }
  if (!shown && !record.results.empty() && arguments.report.empty())
    throw Error("tessella: standard output cannot be written, so the results are lost; --report would keep them");
  return record.failure.empty() ? 0 : 1;
}

}  // namespace tessella::app
