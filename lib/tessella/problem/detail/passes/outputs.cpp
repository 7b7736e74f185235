#include "tessella/problem/detail/passes/outputs.hpp"

#include <algorithm>

#include "tessella/io/detail/stack/file_set.hpp"
#include "tessella/io/detail/stream/reading_ranks.hpp"
#include "tessella/problem/detail/passes/passes.hpp"

namespace tessella::detail {
namespace {

void check_report(const Context& context) {
  const Path& report = context.options.report;
  if (report.empty()) return;
  Place::of_flag("--report").blame([&] {
    with_path(report, [&] {
      if (context.comm().is_root()) require_writable(report);
      context.files->protected_files.require_spared(report);
      if (!format_by_signature(report).empty())
        fail("holds arrays or a checkpoint, which a report would replace; write elsewhere");
    });
  });
  context.files->protected_files.reserve(report, "the report");
}

/// "u_{k}.npy"
std::string with_variable(const FilePattern& pattern, const std::string& variable) {
  const std::size_t dot = pattern.word.size() - extension_of(pattern.word).size();
  return std::string(pattern.word).insert(dot, "_{" + variable + "}");
}

}  // namespace

LoopValues loop_values_for(const State& state, const FileName& name) {
  const auto step = state.find("step");
  int counter = step && !step->is_field && name.mentions(step->number) ? step->number : -1;
  if (counter < 0 && state.evolve() != nullptr && name.mentions(state.time)) counter = state.evolve()->variable;
  LoopValues loops;
  for (const Loop& loop : state.loops) {
    if (!loop.repeats() || (counter >= 0 && loop.variable != counter))
      loops.emplace_back(state.scalars[loop.variable].name + (loop.step->head.over_files ? ".stem" : ""),
                         state.scalar_value(loop.variable));
  }
  return loops;
}

void OutputClaims::require_apart(const Path& normal) const {
  const auto refuse = [](const char* how, const auto& other) {
    fail(how, " '", other.first.string(), "', which line ", other.second.step->name.line,
         " writes; give each a place of its own");
  };
  for (Path folder = normal.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    if (const auto outer = claims_.find(folder); outer != claims_.end()) refuse("lies in", *outer);
  }
  if (const auto next = claims_.upper_bound(normal);
      next != claims_.end() && next->first.native().starts_with(normal.native() + '/'))
    refuse("would replace", *next);
}

void OutputClaims::claim(const Step& step, const FileOutput& output, const Path& path, const LoopValues& loops) {
  using enum FileOutput::Kind;
  if (is_stream(path)) return;
  const Path normal = normal_path(path);
  require_apart(normal);
  const Claim& first = claims_.try_emplace(normal, Claim{&step, output.kind, output.content, loops}).first->second;
  if ((output.overwrites && output.kind != series) || (output.kind == checkpoint && first.kind == checkpoint)) return;
  if (first.step == &step) {
    if (output.kind != whole || loops == first.loops) return;
    const std::string& variable = std::ranges::mismatch(loops, first.loops).in1->first;
    if (variable == "step")
      fail("would be replaced in each pass of the outer repeat; put 'compute: {round: step}' there and write \"",
           with_variable(output.name.pattern(), "round"), "\", or say 'overwrite: true' to keep only the last");
    const std::string name = variable.substr(0, variable.find('.'));
    if (name != variable && std::ranges::count(output.name.pattern().parts, name, &FilePattern::Part::name) > 0)
      fail("would be written for two files of the batch; tell them apart with {", name,
           ".folder} if their folders differ, or else with {", name, ".name}");
    fail("would be replaced for each value of '", name, "'; write \"", with_variable(output.name.pattern(), variable),
         "\", or say 'overwrite: true' to keep only the last");
  }
  const int line = first.step->name.line;
  if (output.content == first.content && (output.kind == series || first.kind == series))
    fail("holds a series, whose times come from one step, but line ", line,
         " writes it too; give each a file of its own");
  // What a loop keeps up to date may be written once more behind it.
  if (output.content == first.content && step.depth < first.step->depth) return;
  fail("would lose ", first.content, ", which line ", line,
       " writes there, as each write replaces a whole file; give each a file of its own, or say 'overwrite: true'");
}

void check_outputs(const Context& context, const Trace& trace) {
  if (!ReadingRanks(context.comm()).has_this_rank()) return;  // the others know no input's files
  for (const auto& [base, pattern] : context.files->batches->patterns) {
    context.files->protected_files.add_pattern(pattern_root(base, pattern),
                                               "take it for one of the files '" + pattern_text(pattern) + "'",
                                               std::bind_front(would_match, base, pattern));
  }
  check_report(context);
  OutputClaims claims;
  for (const Trace::FileUse& use : trace.files) {
    const auto check = [&] {
      use.output->format != nullptr ? require_writable(*use.output->format, use.path) : require_writable(use.path);
      if (use.output->name.has_results(trace.state)) return;
      if (!use.output->overwrites) use.output->require_harmless(use.path);
      for (const Path& name : {use.path, use.generic}) claims.claim(*use.step, *use.output, name, use.loops);
    };
    use.output->name.pattern().blame([&] { with_path(use.path, check); });
  }
}

}  // namespace tessella::detail
