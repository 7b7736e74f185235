#include <algorithm>

#include "tessella/io/detail/hdf5/vtkhdf.hpp"
#include "tessella/io/detail/stream/shared_files.hpp"
#include "tessella/problem/detail/planning/planner.hpp"
#include "tessella/problem/detail/report/results_table.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"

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
                        "} in the file's name");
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
StepWork series_work(const Context& context, const FileName& name, const Written& written, const Distribution& grid) {
  return [=, &context, series = std::make_shared<VtkSeries>()](const StepArguments& call) {
    const Path& path = *call.file;
    const double time = time_of(call.state);
    const auto [latest, is_first] = call.state.series_times.try_emplace(name.own_part(call.state), time);
    if (const double before = std::exchange(latest->second, time);
        !is_first && before >= time && call.state.evolve() != nullptr)
      name.pattern().fail("the times of a series must rise, but ", time, " follows ", before,
                          "; put the outer loop's variable in the file's name");
    Index& steps = call.state.series[name.own_part(call.state)];
    const Index before = steps;
    with_path(path, [&] {
      through_first_rank(grid, call.in[0], [&](Transfer& from) {
        steps = series->append(path, context.run_mark, steps, time, from, written);
      });
    });
    steps = grid.comm().all_gather(std::vector{steps})[0];
    if (steps <= before)
      context.warn(text("warning: '", path.string(), "' lacks ", before + 1 - steps,
                        " of the time steps that were written before"));
  };
}

const Format& format_for(const StepSetup& setup, const FieldInfo& info, const Path& example) {
  const Format& format = format_of(example, setup.has("format") ? setup.word("format") : "");
  if (setup.flag("compress")) require_keys(format, {"compress"});
  if (format.require_fit != nullptr) format.require_fit({info.type, info.grid.rank, info.grid.shape});
  return format;
}

StepWork plan_field_file(StepSetup& setup, const FileName& name) {
  Planner& planner = setup.planner();
  const State& state = planner.state;
  const FieldInfo info = planner.input("field");
  const Path example = name.path(state, FileName::Unknown::zero);
  const Format* format =
      name.pattern().blame([&] { return with_path(example, [&] { return &format_for(setup, info, example); }); });
  const Written written{setup.word("field"), info.grid, setup.flag("compress")};
  const bool is_series = format->name == "vtkhdf" && !state.loops.empty() &&
                         !name.mentions(state.loops.back().variable) &&
                         !(state.evolve() != nullptr && name.mentions(state.time));
  const auto require_harmless = [=, replaceable = planner.replacement_check()](const Path& path) {
    require_nothing_lost(*format, path, written, replaceable, "give the write 'overwrite: true'");
  };
  planner.contract.output = {name, is_series ? FileOutput::Kind::series : FileOutput::Kind::whole,
                             "'" + written.name + "'", setup.flag("overwrite"), require_harmless};
  setup.set_algorithm(format->name + (is_series ? " series" : ""));
  const Distribution grid = planner.distribution(info.grid);
  if (is_series) require_rising_times(state, name);
  if (is_series) return series_work(planner.context, name, written, grid);
  return [=](const StepArguments& call) {
    with_path(*call.file, [&] { write_field(grid, call.in[0], *call.file, *format, written); });
  };
}

void require_results(const Planner& planner, const WordList& listed) {
  const State& state = planner.state;
  if (listed.items.empty()) listed.fail("this lists no result");
  for (const Word& item : listed.items) {
    const auto found = state.find(item.word);
    if (!found && planner.space().can_run()) continue;  // validation met it, so its step has not been due yet
    if (!found) item.fail(not_found("result", item.word, state.all_names()));
    if (found->is_field || state.scalars[found->number].kind < Scalar::Kind::result)
      item.fail("'", item.word, "' is ", state.describe(*found), ", not a result");
    if (state.scalars[found->number].kind > Scalar::Kind::points && listed.items.size() > 1)
      listed.fail(state.describe(*found), " needs a file of its own");
  }
}

StepWork plan_results_file(StepSetup& setup, const FileName& name) {
  Planner& planner = setup.planner();
  require_results(planner, planner.keys.at<WordList>("results"));
  const std::string extension = lower_case(name.path(planner.state, FileName::Unknown::zero).extension().string());
  if (setup.has("compress")) planner.keys.entry("compress").key.fail("results are not compressed");
  if (setup.has("format")) setup.choice("format", {"csv"}, "a format for results");
  if (!setup.has("format") && extension != ".csv" && extension != ".txt")
    setup.refuse("file", "results go to CSV, so the file's name ends in .csv");
  const std::vector<std::string> results = setup.words("results");
  planner.contract.output = {name, FileOutput::Kind::table, "the results " + joined(results), setup.flag("overwrite"),
                             planner.replacement_check()};
  setup.set_algorithm("csv");
  return [table = std::make_shared<ResultsTable>(results), comm = planner.context.comm()](const StepArguments& call) {
    comm.on_first_rank([&] { with_path(*call.file, [&] { table->write(*call.file, call.state); }); });
  };
}

StepWork plan_write(StepSetup& setup) {
  if (setup.has("field") == setup.has("results")) fail("write needs either 'field' or 'results'");
  const FileName name = setup.planner().file_name();
  return setup.has("field") ? plan_field_file(setup, name) : plan_results_file(setup, name);
}

}  // namespace

StepKinds write_steps() {
  using enum KeyType;
  return {{.name = "write",
           .summary = "write a field or results to a file, whole or not at all",
           .keys = {{"field", "the field to write", false, input},
                    {"results", "the names of results to write as CSV", false, words},
                    file_key,
                    {"format", "where the extension does not tell", false, word},
                    {"compress", "true deflates a TIFF, HDF5, VTKHDF or NRRD file", false, flag},
                    {"overwrite", "true lets it replace an input, a read-only file, other datasets or another output",
                     false, flag},
                    every_key},
           .plan = plan_write,
           .traits = {.has_effects = true}}};
}

}  // namespace tessella::detail
