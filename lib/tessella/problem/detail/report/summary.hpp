#pragma once

#include "tessella/problem/detail/passes/schedule.hpp"
#include "tessella/problem/detail/passes/trace.hpp"
#include "tessella/problem/detail/planning/context.hpp"
#include "tessella/problem/detail/report/record.hpp"

// How a report's summary is filled.
namespace tessella::detail {

/// With what runs the problem, and its declared fields.
Summary summary_of(const Context& context, const Trace& trace);
/// Adds what a run has come to, and takes its results.
void add_outcome(const Context& context, State& state, RunRecord& record);

/// Of steps that are yet to be planned.
std::vector<StepSummary> step_summaries(const Model& model, const Schedule& schedule);
/// As validation planned them.
std::vector<StepSummary> planned_steps(const Model& model, const Schedule& schedule, const Trace& trace);
void note_plan(const Contract& contract, const State& state, StepSummary& summary);
/// Before the call.
void note_call(const Contract& contract, const State& state, StepSummary& summary);

}  // namespace tessella::detail
