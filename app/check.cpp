#include <fmt/format.h>
#include <fmt/ranges.h>

#include "commands.hpp"
#include "table.hpp"
#include "tessella/core/machine.hpp"

namespace tessella::app {
namespace {

void print_fields(const std::vector<FieldSummary>& fields) {
  std::vector<std::vector<std::string>> rows{{"field", "cells", "memory", "spacing", "boundary"}};
  for (const FieldSummary& field : fields) {
    rows.push_back({field.name, field.info.cells_text(), machine::bytes_text(field.info.bytes()),
                    field.info.spacing_text(), field.boundary});
  }
  if (!fields.empty()) print_table(rows, "llrll");
}

void print_steps(const std::vector<StepSummary>& steps) {
  std::vector<std::vector<std::string>> rows{{"line", "step", "algorithm", "makes", "boundary", "fused", "frees"}};
  for (const StepSummary& step : steps) {
    rows.push_back({std::to_string(step.line), std::string(2 * step.depth, ' ') + step.kind, step.algorithm,
                    step.outputs, step.boundaries, step.fused, list_text(step.frees)});
  }
  if (!steps.empty()) print_table(rows, "rllllll");
}

}  // namespace

int check(const Arguments& arguments) {
  const Report report = load_problem(arguments).check({.output_dir = arguments.output_dir, .ranks = arguments.ranks});
  const Summary& summary = report.summary();
  for (const std::string& warning : summary.warnings) warn(warning);
  fmt::print("{} is valid.\n", arguments.subject);
  print_fields(summary.fields);
  fmt::print("\n");
  print_steps(summary.steps);
  if (arguments.ranks > 1) {
    if (!summary.decomposition.empty()) fmt::print("decomposition: {}\n", fmt::join(summary.decomposition, ","));
    fmt::print("a rank sends about {:.0f} bytes for one call of each step\n", summary.bytes_sent);
  }
  fmt::print("peak memory on {}: {}{}\n", summary.space, machine::bytes_text(summary.peak_bytes),
             arguments.ranks == 1 ? "" : fmt::format(" for each of {} ranks", arguments.ranks));
  return 0;
}

}  // namespace tessella::app
