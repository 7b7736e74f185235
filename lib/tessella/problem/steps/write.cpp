#include <algorithm>

#include "tessella/distributed/detail/shared_files.hpp"
#include "tessella/io/detail/format.hpp"
#include "tessella/io/detail/hdf5/vtkhdf.hpp"
#include "tessella/problem/detail/file_name.hpp"
#include "tessella/problem/detail/results_table.hpp"

namespace tessella::detail {
namespace {

constexpr const char* way_out = ", or give the write 'overwrite: true'";

bool overwrites(const Setup& setup) {
  return setup.keys.find("overwrite") != nullptr && setup.keys.at("overwrite").flag();
}

/// The innermost loop, and the repeats right around a repeat, tell a series's time.
void require_rising_times(const Setup& setup, const FileName& name) {
  const std::vector<Loop>& loops = setup.state.loops;
  const auto ends_time = [](const Loop& loop) { return !loop.repeats; };
  const std::size_t count =
      loops.back().repeats ? std::find_if(loops.rbegin(), loops.rend(), ends_time) - loops.rbegin() : 1;
  const auto variable = [&](const Loop& loop) { return setup.state.scalars[loop.variable].name; };
  const auto refuse = [&](const char* why, const Loop& loop) {
    setup.keys.at("file").fail("the times of a series must rise, but ", why, "; put {", variable(loop),
                               "} in the file's name");
  };
  if (!loops.back().rises) refuse("the loop's values do not", loops.back());
  for (const Loop& outer : std::span(loops).first(loops.size() - count)) {
    if (outer.passes > 1 && !name.mentions(outer.variable) && !name.has_results(setup.state))
      refuse("they begin again in each pass of an outer loop", outer);
  }
}

double time_of(const State& state) {
  const Loop& loop = state.loops.back();
  return state.scalar_value(loop.variable) + (loop.repeats ? static_cast<double>(loop.earlier) : 0);
}

/// Each call adds a time step.
Action plan_series(Setup& setup, const FileName& name, const Written& written, const Distribution& grid) {
  require_rising_times(setup, name);
  return {[name, written, grid, series = std::make_shared<VtkSeries>(),
           &context = setup.context](const StepArguments& call) {
            const Path path = name.claim(call.state);
            Index& steps = call.state.series[name.own_part(call.state)];
            const Index before = steps;
            with_path(path, [&] {
              through_first_rank(grid, call.in[0], [&](Transfer& from) {
                steps = series->append(path, context.run_mark, steps, time_of(call.state), from, written);
              });
            });
            steps = grid.all_gather({steps})[0];
            if (steps <= before)
              context.warn(text("warning: '", path.string(), "' lacks ", before + 1 - steps,
                                " of the time steps that were written before"));
          },
          "vtkhdf series"};
}

/// A write replaces a whole file, which matters where a file may hold several arrays.
void require_nothing_lost(const Context& context, const Format& format, const Written& written, const Path& path) {
  require_replaceable(context, path, way_out);
  if (lower_case(path.extension().string()) == ".nhdr") {
    const Path cells = Path(path).concat(written.compress ? ".raw.gz" : ".raw");
    with_path(cells, [&] { require_replaceable(context, cells, way_out); });
  }
  if (format.contents == nullptr || format_by_signature(path).empty()) return;
  std::vector<std::string> held;
  try {
    held = format.contents(path);
  } catch (const Error& error) {
    fail(error.what(), "; to replace it unseen, give the write 'overwrite: true'");
  }
  std::erase(held, written.name);
  if (!held.empty()) fail("holds '", held[0], "', which this write would destroy; write elsewhere", way_out);
}

Action plan_field_file(Setup& setup, FileName& name) {
  const FieldInfo info = setup.input("field");
  const Node& file = setup.keys.at("file");
  const Node* asked = setup.keys.find("format");
  const Path example = name.example(setup.state);
  const bool compress = setup.keys.find("compress") != nullptr && setup.keys.at("compress").flag();
  const Format& format = file.blame([&]() -> const Format& {
    return with_path(example, [&]() -> const Format& {
      const std::string format_name = asked != nullptr ? asked->scalar("a format's name") : "";
      const Format& found = format_of(example, format_name);
      if (compress) require_keys(found, {"compress"});
      if (found.require_fit != nullptr) found.require_fit({info.type, info.grid.rank, info.grid.shape});
      return found;
    });
  });
  const Written written{setup.keys.at("field").word, info.grid, compress};
  const bool is_series =
      format.name == "vtkhdf" && !setup.state.loops.empty() && !name.mentions(setup.state.loops.back().variable);
  name.guard(setup, [&context = setup.context, &format, written, unguarded = overwrites(setup)](const Path& path) {
    if (!unguarded) require_nothing_lost(context, format, written, path);
  });
  if (!setup.space().can_run() && format.contents != nullptr && (is_series || !overwrites(setup))) {
    const Node* first = file.blame(
        [&] { return with_path(example, [&] { return claim_dataset(setup, example, "'" + written.name + "'"); }); });
    if (is_series && first != &setup.keys)
      file.fail("the times of a series come from one step, but line ", first->place.line,
                " writes this file too; give each a file of its own");
  }
  if (is_series) return plan_series(setup, name, written, setup.distribution(info.grid));
  return {[name, written, &format, grid = setup.distribution(info.grid)](const StepArguments& call) {
            const Path path = name.claim(call.state);
            with_path(path, [&] { write_field(grid, call.in[0], path, format, written); });
          },
          format.name};
}

Action plan_results_file(Setup& setup, FileName& name) {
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
  name.guard(setup, [&context = setup.context, unguarded = overwrites(setup)](const Path& path) {
    if (!unguarded) require_replaceable(context, path, way_out);
  });
  return {[name, table = std::make_shared<ResultsTable>(results), comm = setup.comm()](const StepArguments& call) {
            comm.barrier();
            if (!comm.is_root()) return;
            const Path path = name.claim(call.state);
            with_path(path, [&] { table->write(path, call.state); });
          },
          "csv"};
}

Action plan_write(Setup& setup) {
  const bool of_field = setup.keys.find("field") != nullptr;
  if (of_field == (setup.keys.find("results") != nullptr)) fail("write needs either 'field' or 'results'");
  FileName name(setup, setup.keys.at("file"));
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
                    {"overwrite", "true lets it replace an input, a read-only file or other datasets", false},
                    every_key},
                   plan_write,
                   true});
}

}  // namespace tessella::detail
