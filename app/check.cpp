#include <fmt/core.h>

#include "commands.hpp"
#include "table.hpp"
#include "tessella/problem/detail/run.hpp"

namespace tessella::app {

int check(const Arguments& arguments) {
  const detail::Document document = load_document(arguments);
  const detail::Team team = arguments.ranks > 0 ? detail::Team::for_planning(arguments.ranks) : arguments.team;
  const detail::RunRecord record = detail::rehearse(
      document, detail::chosen_space(document), {.output_folder = arguments.output_dir, .warn = warn, .team = team});
  fmt::print("{} is valid.\n", arguments.subject);
  std::vector<std::vector<std::string>> rows{{"field", "cells", "memory"}};
  for (const auto& [name, info] : record.fields)
    rows.push_back({name, info.text(), detail::bytes_text(static_cast<double>(info.bytes()))});
  if (rows.size() > 1) print_table(rows, "llr");
  rows = {{"line", "step", "algorithm", "makes"}};
  for (const detail::StepRecord& step : record.steps) {
    rows.push_back(
        {std::to_string(step.line), std::string(2 * step.depth, ' ') + step.kind, step.algorithm, step.outputs});
  }
  fmt::print("\n");
  if (rows.size() > 1) print_table(rows, "rlll");
  fmt::print("peak memory on {}: {}{}\n", record.space, detail::bytes_text(static_cast<double>(record.peak_bytes)),
             team.alone() ? "" : fmt::format(" on the first of {} ranks", team.size()));
  return 0;
}

}  // namespace tessella::app
