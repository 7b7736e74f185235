#include <fmt/format.h>

#include "commands.hpp"
#include "table.hpp"
#include "tessella/core/machine.hpp"

namespace tessella::app {
namespace {

/// A step's failure is in the report, after the rankings of the steps before it.
Report tuning_report(const Problem& problem, const Arguments& arguments) {
  try {
    return problem.tune({.output_dir = arguments.output_dir, .warn = warn});
  } catch (const RunError& error) {
    return error.report();
  }
}

std::string tile_text(const std::vector<Index>& tile) { return tile.empty() ? "default" : tuple_text(tile); }

void print_ranking(const TileRanking& ranking) {
  fmt::print("{}: {}\n", ranking.step, ranking.key);
  std::vector<std::vector<std::string>> rows{{"tile", "time", "over best", "answer"}};
  for (const TileRanking::Trial& trial : ranking.trials) {
    rows.push_back({tile_text(trial.tile), time_text(trial.seconds),
                    fmt::format("{:.2f}", trial.seconds / ranking.trials[0].seconds),
                    trial.agrees ? "same" : "DIFFERENT"});
  }
  print_table(rows, "lrrl");
  fmt::print("best tile: {}{}\n\n", tile_text(ranking.winner),
             ranking.stored ? ", remembered in " + machine::cache_folder() : "");
  if (!ranking.stored)
    warn("warning: the tile is not remembered, because the cache folder '" + machine::cache_folder() +
         "' cannot be written; set TESSELLA_CACHE_DIR");
}

}  // namespace

int tune(const Arguments& arguments) {
  const Problem problem = load_problem(arguments);
  const Session session(arguments, problem.space());
  const Report report = tuning_report(problem, arguments);
  const Summary& summary = report.summary();
  bool agree = true;
  for (const TileRanking& ranking : summary.rankings) {
    print_ranking(ranking);
    for (const TileRanking::Trial& trial : ranking.trials) agree &= trial.agrees;
  }
  if (!summary.error.empty()) throw Error(summary.error);
  if (!agree) throw Error("a tile changed an answer, which is a fault in tessella; that tile is not used");
  if (summary.rankings.empty()) fmt::print("No step of this problem has a tile to tune.\n");
  return 0;
}

}  // namespace tessella::app
