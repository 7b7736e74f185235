#include <fmt/format.h>

#include "commands.hpp"
#include "table.hpp"
#include "tessella/core/detail/exec/cache.hpp"
#include "tessella/problem/detail/run.hpp"

namespace tessella::app {

int tune(const Arguments& arguments) {
  const detail::Document document = load_document(arguments);
  const detail::Space::Kind kind = detail::chosen_space(document);
  const Session session(arguments);
  const detail::RunRecord record =
      detail::run_document(document, detail::Space::default_instance(kind), {arguments.output_dir, warn, true});
  bool agree = true;
  for (const detail::Ranking& ranking : record.rankings) {
    const auto name = [&](const detail::Index3& tile) {
      return tile == detail::Index3{} ? "default" : detail::shape_text(tile, ranking.rank);
    };
    fmt::print("{}: {}\n", ranking.step, ranking.key);
    std::vector<std::vector<std::string>> rows{{"tile", "time", "over best", "answer"}};
    for (const detail::Trial& trial : ranking.trials) {
      rows.push_back({name(trial.tile), time_text(trial.seconds),
                      fmt::format("{:.2f}", trial.seconds / ranking.trials[0].seconds),
                      trial.agrees ? "same" : "DIFFERENT"});
      agree &= trial.agrees;
    }
    print_table(rows, "lrrl");
    fmt::print("best tile: {}{}\n\n", name(ranking.winner),
               ranking.stored ? ", remembered in " + detail::cache_folder() : "");
    if (!ranking.stored)
      warn("warning: the tile is not remembered, because the cache folder '" + detail::cache_folder() +
           "' cannot be written; set TESSELLA_CACHE_DIR");
  }
  if (!record.failure.empty()) throw Error(record.failure);
  if (!agree) throw Error("a tile changed an answer, which is a fault in tessella; that tile is not used");
  if (record.rankings.empty()) fmt::print("No step of this problem has a tile to tune.\n");
  return 0;
}

}  // namespace tessella::app
