#include "tessella/problem/detail/runtime/run.hpp"

#include <algorithm>

#include "tessella/core/detail/exec/profiling.hpp"
#include "tessella/distributed/detail/memory.hpp"
#include "tessella/problem/detail/checkpoint/restart.hpp"
#include "tessella/problem/detail/checkpoint/writer.hpp"
#include "tessella/problem/detail/passes/passes.hpp"
#include "tessella/problem/detail/report/summary.hpp"
#include "tessella/problem/detail/runtime/ranks.hpp"
#include "tessella/problem/detail/runtime/tuning.hpp"

namespace tessella::detail {
namespace {

void require_reachable(const BoundViews& views, const Space& space) {
  for (const auto& [name, bound] : views) {
    if (!(space.on_device() ? bound.view.access().on_device : bound.view.access().on_host))
      throw InputError(text(space.name(), " cannot reach the memory of the View that is bound to '", name, "'"));
  }
}

/// An element or a kernel that is a field's cells can be judged only once those are loaded.
void validate_with_cells(const Context& context, const Context& planning, const Compiled& compiled,
                         const State& state) {
  KnownCells known;
  for (const Field& field : state.fields) {
    if (field.info && compiled.trace.wanted_cells.contains(field.name))
      known[field.name] = std::make_shared<const SmallArray>(download_cells(context, field));
  }
  Schedule schedule = compiled.schedule;
  if (!known.empty()) validate(planning, schedule, highest<std::size_t>, known);
}

/// A compiled problem with its fields loaded.
class Run {
 public:
  Run(const Context& context, const Context& planning, const Compiled& compiled, std::size_t budget)
      : context_(context),
        compiled_(compiled),
        state_(context.initial_state()),
        store_(context, state_, budget),
        executor_(context, compiled.schedule, state_, store_) {
    if (!context.options.restart.empty()) resume_ = restore(context, compiled.trace, state_, store_);
    executor_.declare_fields();
    if (!resume_) validate_with_cells(context, planning, compiled, state_);
    std::erase_if(context.files->readers, [&](const auto& reader) { return state_.find(reader.first).has_value(); });
    store_.free(compiled.schedule.unused);
    state_.foreseen = compiled.trace.state.all_names();
  }

  RunRecord perform(Purpose purpose) {
    RunRecord record{summary_of(context_, compiled_.trace)};
    Summary& summary = record.summary;
    try {
      together(context_.comm(), [&] {
        if (purpose == Purpose::tune) return tune_steps(context_, state_, store_, executor_, summary.rankings);
        summary.stopped = !Scheduler(context_.model, compiled_.schedule, state_, executor_, resume_).run();
        if (!summary.stopped) mark_finished(context_);
      });
    } catch (const Error& error) {
      summary.error = error.what();
      summary.stopped = false;
    } catch (...) {  // a host step's own exception stays what it is
      store_.hand_back();
      context_.space.fence();
      throw;
    }
    summary.steps = executor_.summaries();
    for (Field& field : state_.fields) {
      if (field.info && field.allocation && is_kept(field)) record.fields[field.name] = store_.keep(field);
    }
    context_.model.place.blame([&] { store_.hand_back(); });
    context_.space.fence();
    summary.peak_bytes = store_.peak_bytes();
    add_outcome(context_, state_, record);
    return record;
  }

 private:
  bool is_kept(const Field& field) const {
    const RunOptions& options = context_.options;
    return (options.keep_all && field.binding == nullptr) || std::ranges::count(options.keep, field.name) > 0;
  }

  const Context& context_;
  const Compiled& compiled_;
  State state_;
  FieldStore store_;
  Executor executor_;
  std::optional<Resume> resume_;
};

/// For one call of each, with its last plan.
double bytes_for_each_step(const Trace& trace) {
  std::map<const Step*, double> bytes;
  for (const Trace::Event& event : trace.events) {
    if (event.kind == Trace::Event::Kind::step) bytes[event.step] = event.contract->bytes_sent;
  }
  double all = 0;
  for (const auto& [step, sent] : bytes) all += sent;
  return all;
}

RunRecord check_rank(const Model& model, const BoundViews& views, const CheckOptions& given, int rank) {
  const RunOptions options{.output_dir = given.output_dir, .fresh = true};
  const Space space = Space::for_planning(chosen_space(model));
  const Communicator comm = Communicator::for_planning(given.ranks, rank);
  const Context context(model, space, comm, options, bindings_of({}, views, false));
  const Compiled compiled = compile(context, memory_per_rank(space, comm));
  RunRecord record{summary_of(context, compiled.trace)};
  record.summary.steps = planned_steps(model, compiled.schedule, compiled.trace);
  record.summary.peak_bytes = compiled.peak_bytes;
  record.summary.bytes_sent = bytes_for_each_step(compiled.trace);
  record.summary.warnings = *context.warnings;
  return record;
}

/// The first rank has the largest block. The one diagonally behind it has the most halos, and the last is the farthest.
std::set<int> other_sample_ranks(const Summary& first) {
  std::vector<Index> counts = first.decomposition;
  if (first.layout == "right") std::ranges::reverse(counts);
  Index diagonal = 0;
  Index stride = 1;
  for (const Index count : counts) {
    if (count > 1) diagonal += stride;
    stride *= count;
  }
  std::set<int> ranks{static_cast<int>(diagonal), first.ranks - 1};
  ranks.erase(0);
  return ranks;
}

}  // namespace

RunRecord check_model(const Model& model, const BoundViews& views, const CheckOptions& options) {
  if (options.ranks < 1) throw InputError(text("a problem runs on at least 1 rank, not on ", options.ranks));
  if (options.ranks > 1 && !views.empty())
    throw InputError("a problem with bound Views is checked for 1 rank, as only a run knows the other ranks' Views");
  const ProfilingRegion region("tessella::check");
  RunRecord record = check_rank(model, views, options, 0);
  Summary& summary = record.summary;
  for (const int rank : other_sample_ranks(summary)) {
    const Summary other = check_rank(model, views, options, rank).summary;
    summary.peak_bytes = std::max(summary.peak_bytes, other.peak_bytes);
    summary.bytes_sent = std::max(summary.bytes_sent, other.bytes_sent);
  }
  return record;
}

RunRecord run_model(const Model& model, const BoundViews& views, const Space& space, const RunOptions& options,
                    Purpose purpose) {
  const ProfilingRegion region("tessella::problem");
  const Communicator comm(options.ranks);
  RunRecord record;
  together(comm, [&] {
    require_reachable(views, space);
    if (!comm.alone() && std::ranges::any_of(model.fields, &Declaration::is_supplied))
      throw InputError("an array is supplied to a run on one rank; on many, bind each rank's block");
    Context context(model, space, comm, options, bindings_of(comm, views, true));
    require_one_problem(context);
    context.run_mark = run_mark_for(context);
    const std::size_t budget = memory_per_rank(space, comm);
    const Context planning = context.for_planning();
    const Compiled compiled = compile(planning, budget);
    require_same_files(context, compiled.trace);
    for (const std::string& warning : options.warnings) context.warn(warning);
    if (model.has_checkpoint() || !options.restart.empty())
      context.identity = std::make_shared<const Identity>(identity_of(context, compiled.trace));
    record = Run(context, planning, compiled, budget).perform(purpose);
  });
  return record;
}

}  // namespace tessella::detail
