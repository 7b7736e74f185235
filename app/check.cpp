#include <fmt/format.h>

#include "commands.hpp"
#include "table.hpp"
#include "tessella/problem/detail/run.hpp"

namespace tessella::app {

int check(const Arguments& arguments) {
  const detail::Document document = load_document(arguments);
  const auto rehearse = [&](int rank) {
    return detail::rehearse(document, detail::chosen_space(document),
                            {.output_folder = arguments.output_dir,
                             .warn = rank == 0 ? warn : nullptr,
                             .comm = detail::Communicator::for_planning(arguments.ranks, rank),
                             .fresh = true});
  };
  detail::RunRecord record = rehearse(0);
  // The first rank has the largest share, and the second is the first with two halos.
  if (arguments.ranks > 1) record.peak_bytes = std::max(record.peak_bytes, rehearse(1).peak_bytes);
  fmt::print("{} is valid.\n", arguments.subject);
  std::vector<std::vector<std::string>> rows{{"field", "cells", "memory", "spacing"}};
  for (const detail::FieldRecord& field : record.fields) {
    rows.push_back({field.name, field.info.text(), detail::bytes_text(static_cast<double>(field.info.bytes())),
                    spacing_text(field.info.grid, field.spacing_from)});
  }
  if (rows.size() > 1) print_table(rows, "llrl");
  rows = {{"line", "step", "algorithm", "makes", "fused", "frees"}};
  for (const detail::StepRecord& step : record.steps) {
    rows.push_back({std::to_string(step.line), std::string(2 * step.depth, ' ') + step.kind, step.algorithm,
                    step.outputs, step.fused, detail::joined(step.frees)});
  }
  fmt::print("\n");
  if (rows.size() > 1) print_table(rows, "rlllll");
  fmt::print("peak memory on {}: {}{}\n", record.space, detail::bytes_text(static_cast<double>(record.peak_bytes)),
             arguments.ranks == 1 ? "" : fmt::format(" for each of {} ranks", arguments.ranks));
  return 0;
}

}  // namespace tessella::app
