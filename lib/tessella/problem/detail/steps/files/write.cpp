#include <algorithm>

#include "tessella/io/detail/hdf5/vtk_series.hpp"
#include "tessella/io/detail/stream/shared_files.hpp"
#include "tessella/io/detail/zarr/writer.hpp"
#include "tessella/problem/detail/planning/planner.hpp"
#include "tessella/problem/detail/report/results_table.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"
#include "tessella/problem/detail/steps/files/listed_results.hpp"

namespace tessella::detail {
namespace {

/// The innermost loop, and the repeats right around a repeat, tell a series's time.
void require_rising_times(const State& state, const FileName& name) {
  const std::vector<Loop>& loops = state.loops;
  const Step& innermost = *loops.back().step;
  // Only the run can tell whether an evolve goes on from its last end.
  if (const auto* from = innermost.keys.find<Formula>("from"); from != nullptr && !from->literal) return;
  const std::size_t count =
      innermost.head.times
          ? std::find_if_not(loops.rbegin(), loops.rend(), std::mem_fn(&Loop::repeats)) - loops.rbegin()
          : 1;
  const auto refuse = [&](const char* why, const Loop& loop) {
    name.pattern().fail("the times of a series must rise, but ", why, "; put {", state.scalars[loop.variable].name,
                        loop.step->head.over_files ? ".stem" : "", "} in the file's name");
  };
  if (!loops.back().rises) refuse("the loop's values do not", loops.back());
  for (const Loop& outer : std::span(loops).first(loops.size() - count)) {
    if (outer.passes > 1 && !name.mentions(outer.variable) && !name.has_results(state))
      refuse("they begin again in each pass of an outer loop", outer);
  }
}

double time_of(const State& state) {
  const Loop& loop = state.loops.back();
  if (loop.step->evolves()) return loop.clock.time;
  return state.scalar_value(loop.variable) + (loop.repeats() ? static_cast<double>(loop.earlier) : 0);
}

/// Each call adds a time step.
StepWork series_work(const Context& context, const FileName& name, const std::vector<Written>& written,
                     const Distribution& grid) {
  return [name, &context, series = std::make_shared<VtkSeries>(grid, written)](const StepArguments& call) {
    const Path& path = *call.file;
    const double time = time_of(call.state);
    const auto [latest, is_first] = call.state.series_times.try_emplace(name.own_part(call.state), time);
    if (const double before = std::exchange(latest->second, time);
        !is_first && before >= time && call.state.evolve() != nullptr)
      name.pattern().fail("the times of a series must rise, but ", time, " follows ", before,
                          "; put the outer loop's variable in the file's name");
    Index& steps = call.state.series[name.own_part(call.state)];
    const Index before = steps;
    steps = with_path(path, [&] { return series->append(path, context.run_mark, steps, time, call.in); });
    if (steps <= before)
      context.warn(text("warning: '", path.string(), "' lacks ", before + 1 - steps,
                        " of the time steps that were written before"));
  };
}

/// The fields of a write, which are then its inputs.
std::vector<std::pair<Word, FieldInfo>> fields_of(Planner& planner) {
  const auto* listed = planner.keys.find<WordList>("fields");
  if (listed != nullptr && listed->items.empty()) listed->fail("this lists no field");
  std::vector<std::pair<Word, FieldInfo>> fields;
  for (const Word& name : listed != nullptr ? listed->items : std::vector{planner.keys.word("field")}) {
    const int number = planner.field(name);
    if (std::ranges::count(planner.contract.reads, number) > 0) name.fail("this lists '", name.word, "' twice");
    planner.read(number);
    fields.emplace_back(name, planner.state.fields[number].now());
  }
  return fields;
}

Written written_as(StepSetup& setup, const Format& format, const FileName& name, const Word& field,
                   const FieldInfo& info) {
  Planner& planner = setup.planner();
  FileInfo cells{info.type, info.grid.rank, info.grid.shape};
  if (name.has_slices()) {
    if (format.name != "tiff" && format.name != "png") fail("cannot be one of the slices, which are TIFF or PNG files");
    if (cells.rank != 3) fail("is to be a slice, but '", field.word, "' is no volume: it is ", info.text());
    cells = {info.type, 2, {1, cells.shape[1], cells.shape[2]}};
  }
  if (format.require_fit != nullptr) format.require_fit(cells);
  const Path example = name.path(planner.state, FileName::Unknown::zero);
  Written written{
      field.word, info.grid,
      is_compressed(format, example, setup.has("compress") ? std::optional(setup.flag("compress")) : std::nullopt)};
  std::vector<Index> chunks;
  if (const auto* given = planner.keys.find<NumberList>("chunks")) {
    if (given->is_list && std::ssize(given->items) != cells.rank)
      given->fail("'", field.word, "' has ", cells.rank, " axes, but this lists ", given->items.size());
    for (const Formula& length : given->items) chunks.push_back(planner.fixed_whole(length, 1, longest_axis));
  }
  set_pyramid(format, cells, setup.has("levels") ? planner.fixed_whole(planner.keys.at<Formula>("levels"), 1, 64) : 1,
              chunks, written);
  return written;
}

void require_one_grid(const std::vector<std::pair<Word, FieldInfo>>& fields) {
  const Grid& first = fields[0].second.grid;
  for (const auto& [name, info] : fields) {
    const Grid& grid = info.grid;
    if (grid.shape != first.shape || grid.rank != first.rank || grid.origin != first.origin || grid.mirrors(first) ||
        !grid.agrees_with(first.spacing) || !first.agrees_with(grid.spacing))
      name.fail("a VTKHDF file has one grid, but '", name.word, "' differs from '", fields[0].first.word,
                "' in shape, spacing or place");
  }
}

bool adds_time_step(const State& state, const Format& format, const FileName& name) {
  return format.name == "vtkhdf" && !state.loops.empty() && !name.mentions(state.loops.back().variable) &&
         !(state.evolve() != nullptr && name.mentions(state.time));
}

StepWork plan_field_file(StepSetup& setup) {
  Planner& planner = setup.planner();
  const FileName name = planner.file_name(true);
  const auto fields = fields_of(planner);
  const Path example = name.path(planner.state, FileName::Unknown::zero);
  const Format* format = nullptr;
  std::vector<Written> written;
  std::vector<Distribution> grids;
  std::vector<std::string> names;
  name.pattern().blame([&] {
    with_path(example, [&] {
      format = &format_of(example, setup.has("format") ? setup.word("format") : "");
      if (fields.size() > 1 && !format->takes("fields"))
        fail("holds one field, but HDF5, VTKHDF and npz files hold several");
      for (const auto& [field, info] : fields) {
        written.push_back(written_as(setup, *format, name, field, info));
        grids.push_back(planner.distribution(info.grid));
        names.push_back("'" + field.word + "'");
      }
    });
  });
  if (format->name == "vtkhdf") require_one_grid(fields);
  const bool is_series = adds_time_step(planner.state, *format, name);
  const auto require_harmless = [=, replaceable = planner.replacement_check()](const Path& path) {
    require_nothing_lost(*format, path, written, replaceable, "give the write 'overwrite: true'");
  };
  const FileOutput& output = planner.contract.output.emplace(
      FileOutput{name, is_series ? FileOutput::Kind::series : FileOutput::Kind::whole, joined(names),
                 setup.flag("overwrite"), require_harmless, format, name.has_slices() ? grids[0].shape()[0] : 1});
  setup.set_algorithm(format->name + (is_series ? " series" : (name.has_slices() ? " slices" : "")));
  if (is_series) require_rising_times(planner.state, name);
  if (is_series) return series_work(planner.context, name, written, grids[0]);
  if (name.has_slices())
    return [=](const StepArguments& call) {
      write_slices(grids[0], call.in[0], output.paths(call.state), *format, written[0]);
    };
  return [=](const StepArguments& call) {
    with_path(*call.file, [&] { write_fields(grids, call.in, *call.file, *format, written); });
  };
}

/// The loop variables, from the outermost, up to the last batch's that the name has. Such a CSV is that file's.
std::size_t variables_of_file(const State& state, const FileName& name) {
  std::size_t met = 0, own = 0;
  for (const Loop& loop : state.loops) {
    met += loop.step->evolves() ? 2 : 1;
    if (loop.step->is_batch() && name.mentions(loop.variable)) own = met;
  }
  return own;
}

StepWork plan_results_file(StepSetup& setup) {
  Planner& planner = setup.planner();
  const FileName name = planner.file_name();
  const auto& listed = planner.keys.at<WordList>("results");
  for (const auto& [item, result] : listed_results(planner)) {
    if (result->kind > Scalar::Kind::points && listed.items.size() > 1)
      listed.fail(result->kind == Scalar::Kind::table ? "a table" : "a histogram", " needs a file of its own");
  }
  for (const char* key : {"levels", "chunks"}) {
    if (setup.has(key)) planner.keys.entry(key).key.fail("'", key, "' is for a Zarr, but results go to CSV");
  }
  const std::string extension = lower_case(name.path(planner.state, FileName::Unknown::zero).extension().string());
  if (setup.has("compress")) planner.keys.entry("compress").key.fail("results are not compressed");
  if (setup.has("format")) setup.choice("format", {"csv"}, "a format for results");
  if (!setup.has("format") && extension != ".csv" && extension != ".txt")
    setup.refuse("file", "results go to CSV, so the file's name ends in .csv");
  const std::vector<std::string> results = setup.words("results");
  planner.contract.output = {name, FileOutput::Kind::table, "the results " + joined(results), setup.flag("overwrite"),
                             planner.replacement_check()};
  setup.set_algorithm("csv");
  return [table = std::make_shared<ResultsTable>(results, variables_of_file(planner.state, name)),
          comm = planner.context.comm()](const StepArguments& call) {
    comm.on_first_rank([&] { with_path(*call.file, [&] { table->write(*call.file, call.state); }); });
  };
}

StepWork plan_write(StepSetup& setup) {
  if (std::ranges::count_if(std::array{"field", "fields", "results"},
                            [&](const char* key) { return setup.has(key); }) != 1)
    fail("write needs either 'field', 'fields' or 'results'");
  return setup.has("results") ? plan_results_file(setup) : plan_field_file(setup);
}

}  // namespace

StepKinds write_steps() {
  using enum KeyType;
  return {
      {.name = "write",
       .summary = "write a field or results to a file, whole or not at all",
       .keys = {{"field", "the field to write", false, input},
                {"fields", "several, for one HDF5, VTKHDF or npz file", false, inputs},
                {"results", "the names of results to write as CSV", false, words},
                file_key,
                {"format", "where the extension does not tell", false, word},
                {"compress", "true compresses a TIFF, HDF5, VTKHDF, NRRD or MetaImage file; for Zarr it is the default",
                 false, flag},
                {"levels", "Zarr: those of its pyramid, each half as long as the last; default 1", false, formula},
                {"chunks", "Zarr: their length on each axis; default: about a million cells", false, numbers},
                {"overwrite", "true lets it replace an input, a read-only file, other datasets or another output",
                 false, flag},
                every_key},
       .plan = plan_write,
       .traits = {.has_effects = true}}};
}

}  // namespace tessella::detail
