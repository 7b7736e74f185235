#include <algorithm>

#include "tessella/distributed/detail/shared_files.hpp"
#include "tessella/io/detail/format.hpp"
#include "tessella/io/detail/hdf5_file.hpp"
#include "tessella/io/detail/vtkhdf.hpp"
#include "tessella/problem/detail/file_name.hpp"
#include "tessella/problem/detail/results_table.hpp"

namespace tessella::detail {
namespace {

/// Each call adds a time step, at the innermost loop's variable.
Action plan_series(Setup& setup, const FileName& name, const Written& written, const Distribution& grid) {
  const auto series = std::make_shared<std::optional<VtkSeries>>();
  return {[name, written, series, grid, warn = setup.context.warn](const StepArguments& call) {
            const Path path = name(call.state);
            VtkSeries& file = *series && (*series)->path() == path ? **series : series->emplace(path);
            Index& steps = call.state.series[name.own_part(call.state)];
            const Index before = steps;
            const double time = call.state.scalar_value(call.state.loops.back().variable);
            with_path(path, [&] {
              through_first_rank(grid, call.in[0],
                                 [&](Transfer& from) { steps = file.append(steps, time, from, written); });
            });
            steps = grid.joined({steps})[0];
            if (steps <= before)
              warn(text("warning: '", path.string(), "' lacks ", before + 1 - steps,
                        " of the time steps that were written before"));
          },
          "vtkhdf series"};
}

/// A write replaces a whole file, which matters where a file may hold several fields.
void warn_of_losses(Setup& setup, const Format& format, const Path& path, const std::string& field, bool is_series) {
  if (setup.space().can_run() || std::count(format.keys.begin(), format.keys.end(), "dataset") == 0) return;
  const Node& file = setup.keys.at("file");
  std::string lost = std::exchange(setup.context.written[path], field);
  if (is_series && !lost.empty() && lost != field)
    file.fail("a series holds one field, but '", lost, "' is written to this file too");
  if (std::error_code ignored; lost.empty() && format.name == "hdf5" && is_regular_file(path, ignored)) {
    try {
      for (const std::string& dataset : Hdf5File(path, Hdf5File::Mode::read).datasets())
        lost = dataset != field ? dataset : lost;
    } catch (const Error&) {
      return;  // nothing that can be read is lost
    }
  }
  if (!lost.empty() && lost != field)
    setup.context.warn(text(file.place.text(), ": warning: this replaces all of '", path.string(),
                            "', with its dataset '", lost, "'"));
}

Action plan_field_file(Setup& setup, const FileName& name) {
  const FieldInfo info = setup.input("field");
  const Node& file = setup.keys.at("file");
  const Node* asked = setup.keys.find("format");
  const Path example = name.example(setup.state);
  const bool compress = setup.keys.find("compress") != nullptr && setup.keys.at("compress").flag();
  const Format& format = file.blame([&]() -> const Format& {
    return with_path(example, [&]() -> const Format& {
      const Format& found = format_of(example, asked != nullptr ? asked->scalar("a format's name") : "");
      if (compress) require_keys(found, {"compress"});
      if (found.require_fit != nullptr) found.require_fit({info.type, info.grid.rank, info.grid.shape});
      return found;
    });
  });
  const Written written{setup.keys.at("field").word, info.grid.spacing, info.grid.origin, compress};
  const bool is_series =
      format.name == "vtkhdf" && !setup.state.loops.empty() && !name.mentions(setup.state.loops.back().variable);
  warn_of_losses(setup, format, example, written.name, is_series);
  if (is_series) return plan_series(setup, name, written, setup.distribution(info.grid));
  return {[name, written, &format, grid = setup.distribution(info.grid)](const StepArguments& call) {
            const Path path = name(call.state);
            with_path(path, [&] { write_field(grid, call.in[0], path, format, written); });
          },
          format.name};
}

Action plan_results_file(Setup& setup, const FileName& name) {
  const Node& listed = setup.keys.at("results");
  std::vector<std::string> results;
  bool has_histogram = false;
  for (const Node& item : listed.is_list() ? listed.items : std::vector{listed}) {
    const auto found = setup.state.find(results.emplace_back(item.scalar("a result's name")));
    if (!found && setup.space().can_run()) continue;  // the rehearsal met it, so its step has not been due yet
    if (!found) item.fail(not_found("result", item.word, setup.state.all_names()));
    if (found->is_field || setup.state.scalars[found->number].kind < Scalar::Kind::result)
      item.fail("'", item.word, "' is ", setup.state.describe(*found), ", not a result");
    has_histogram |= setup.state.scalars[found->number].kind == Scalar::Kind::histogram;
  }
  if (results.empty()) listed.fail("this lists no result");
  if (has_histogram && results.size() > 1) listed.fail("a histogram needs a file of its own");
  const std::string extension = lower_case(name.example(setup.state).extension().string());
  if (setup.keys.find("compress") != nullptr) setup.keys.key("compress").fail("results are not compressed");
  const Node* format = setup.keys.find("format");
  if (format != nullptr) format->choice({"csv"}, "a format for results");
  if (format == nullptr && extension != ".csv" && extension != ".txt")
    setup.keys.at("file").fail("results go to CSV, so the file's name ends in .csv");
  return {[name, results, team = setup.team()](const StepArguments& call) {
            team.meet();
            if (!team.leads()) return;
            const Path path = name(call.state);
            with_path(path, [&] { write_text(path, results_table(call.state, results)); });
          },
          "csv"};
}

Action plan_write(Setup& setup) {
  const bool of_field = setup.keys.find("field") != nullptr;
  if (of_field == (setup.keys.find("results") != nullptr)) fail("write needs either 'field' or 'results'");
  const FileName name(setup, setup.keys.at("file"));
  return of_field ? plan_field_file(setup, name) : plan_results_file(setup, name);
}

}  // namespace

void define_write(StepDefinitions& steps) {
  steps.push_back({"write",
                   "write a field or results to a file, whole or not at all",
                   {{"field", "the field to write", false},
                    {"results", "the names of results to write as CSV", false},
                    file_key,
                    {"format", "where the extension does not tell", false},
                    {"compress", "true deflates a TIFF, HDF5, VTKHDF or NRRD file", false},
                    every_key},
                   plan_write,
                   true});
}

}  // namespace tessella::detail
