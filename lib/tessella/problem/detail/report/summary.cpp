#include "tessella/problem/detail/report/summary.hpp"

#include <algorithm>

#include "tessella/core/detail/gpu/device.hpp"

namespace tessella::detail {
namespace {

std::string value_text(const Value& value) {
  if (value.table && value.table->holds_points()) return text("the values at ", value.table->rows(), " points");
  if (value.table) return text("a table of ", value.table->rows(), value.table->rows() == 1 ? " region" : " regions");
  if (!value.histogram) return value.text();
  const Histogram& bins = *value.histogram;
  return text(
      "a histogram of ", bins.counts.size(), " bins",
      bins.has_outliers() ? text("; ", bins.below, " cells below, ", bins.above, " above and ", bins.nan, " NaN") : "");
}

}  // namespace

Summary summary_of(const Context& context, const Trace& trace) {
  const Space& space = context.space;
  Summary summary;
  summary.space = space.name();
  if (space.can_run()) summary.device = hardware_of(space).name;
  summary.threads =
      (space.on_device() && space.can_run() ? Space::default_instance(Space::Kind::host) : space).workers();
  summary.ranks = context.comm().size();
  summary.layout = context.layout == Layout::left ? "left" : "right";
  std::ranges::remove_copy(context.files->batches->names, std::back_inserter(summary.files), "");
  const Grid* largest = nullptr;
  for (const Contract* declared : trace.declarations()) {
    const Contract::Write& write = declared->writes[0];
    const Field& field = trace.state.fields[write.field];
    summary.fields.push_back(
        {field.name, write.info.described(declared->spacing_from), write.info.boundary_text(), field.declares("file")});
    if (largest == nullptr || volume(write.info.grid.shape) > volume(largest->shape)) largest = &write.info.grid;
  }
  for (const Field& field : trace.state.fields)
    largest = largest == nullptr && field.info ? &field.info->grid : largest;
  if (largest != nullptr) {
    const Index3& counts = context.decomposition(*largest).counts();
    summary.decomposition.assign(counts.values + 3 - largest->rank, counts.values + 3);
  }
  return summary;
}

void add_outcome(const Context& context, State& state, RunRecord& record) {
  Summary& summary = record.summary;
  summary.bytes_sent = context.channel.bytes_sent();
  summary.collective_calls = context.comm().collective_calls() - context.earlier_collective_calls;
  summary.checkpoint = state.last_checkpoint;
  summary.warnings = *context.warnings;
  for (Scalar& scalar : state.scalars) {
    if (scalar.history.empty()) continue;
    summary.results.push_back({scalar.name, value_text(scalar.history.last()), scalar.history.size()});
    record.results.push_back(std::move(scalar));
  }
}

std::vector<StepSummary> step_summaries(const Model& model, const Schedule& schedule) {
  std::vector<StepSummary> summaries;
  for (const Step* step : model.all_steps) {
    const std::set<std::string>& frees = schedule[*step].frees;
    summaries.push_back({.kind = step->name.word,
                         .line = step->name.line,
                         .depth = step->depth,
                         .frees = {frees.begin(), frees.end()}});
  }
  return summaries;
}

std::vector<StepSummary> planned_steps(const Model& model, const Schedule& schedule, const Trace& trace) {
  std::vector<StepSummary> summaries = step_summaries(model, schedule);
  std::vector<const Contract*> noted(summaries.size());
  for (const Trace::Event& event : trace.events) {
    const bool counts = event.kind == Trace::Event::Kind::step
                            ? std::exchange(noted[event.step->number], event.contract.get()) != event.contract.get()
                            : event.kind == Trace::Event::Kind::block && !schedule[*event.step].lacks_memory;
    if (counts) note_plan(*event.contract, trace.state, summaries[event.step->number]);
  }
  return summaries;
}

void note_plan(const Contract& contract, const State& state, StepSummary& summary) {
  summary.algorithm = contract.algorithm;
  summary.fused = contract.fused;
  std::vector<std::string> outputs, boundaries;
  for (const Contract::Write& write : contract.writes) {
    const Field& field = state.fields[write.field];
    outputs.push_back(field.name + ": " + write.info.as(field.declared.value_or(write.info.type)).text());
    boundaries.push_back(write.info.boundary_text());
  }
  summary.outputs = joined(outputs);
  summary.boundaries = joined(boundaries);
  if (const auto& tuning = contract.tuning) {
    summary.tuned = tuning->remembered;
    summary.tile.assign(tuning->tile.values + (tuning->tile == Index3{} ? 3 : 3 - tuning->rank),
                        tuning->tile.values + 3);
  }
}

void note_call(const Contract& contract, const State& state, StepSummary& summary) {
  double bytes = contract.inner_bytes;
  for (const int field : contract.reads) bytes += static_cast<double>(state.fields[field].now().bytes());
  for (const Contract::Write& write : contract.writes)
    bytes += (write.aliases < 0 ? 1.0 : -1.0) * static_cast<double>(write.info.bytes());
  if (contract.passes > 1) {
    summary.algorithm = contract.algorithm;
    summary.fused = contract.fused;
  }
  summary.calls += contract.passes;
  summary.bytes += bytes * contract.passes;
}

}  // namespace tessella::detail
