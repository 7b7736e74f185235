#pragma once

#include "tessella/problem/detail/passes/schedule.hpp"
#include "tessella/problem/detail/passes/trace.hpp"
#include "tessella/problem/detail/planning/context.hpp"

// The checks and passes, in the order in which `compile` runs them. The word before each names its file. A check throws
// an InputError.
namespace tessella::detail {

/// liveness: a field is freed after the last step that names it, or the outermost loop around that.
void find_last_uses(const Model& model, const std::vector<std::string>& kept, Schedule& schedule);

/// fusion: a step takes the statistics that the next one reduces, as it stores the cells.
void fuse_reductions(const Model& model, Schedule& schedule);

/// time_blocking: a repeat's only step that runs on every pass may take several at once.
void choose_blocked_steps(const Model& model, int block_steps, Schedule& schedule);

using KnownCells = std::map<std::string, std::shared_ptr<const SmallArray>>;

/// validation: plans every declaration and step as the run will, and so finds each field's type, shape and boundary.
/// It ends early after a field of more than `most_bytes`. The context is one for planning.
Trace validate(const Context& context, Schedule& schedule, std::size_t most_bytes, const KnownCells& known = {});

/// memory: replays the trace on buffers without cells, and returns the peak. Throws if that exceeds `budget`, and marks
/// the blocks in time that would.
std::size_t plan_memory(const Context& context, const Trace& trace, Schedule& schedule, std::size_t budget);

/// start_times: an evolve that may be meant to go on from an earlier one says where it begins.
void check_start_times(const Context& context);

/// bindings: each bound field is used, and takes its cells from nowhere else.
void check_bindings(const Model& model);

/// `execution.decomposition` has a block for each rank, and some field has the axes that it cuts.
void check_rank_count(const Context& context);
void check_cut_axes(const Context& context, const Trace& trace);

/// outputs: each file can be written, harms none that the run did not make, and is not replaced by another.
void check_outputs(const Context& context, const Trace& trace);

/// noise: no repeat adds up the same random numbers pass after pass.
void check_noise(const Trace& trace, const Schedule& schedule);

/// stability: no repeat's linear updates blow up, unless it may diverge.
void check_stability(const Context& context, const Trace& trace);

struct Compiled {
  Schedule schedule;
  Trace trace{};
  std::size_t peak_bytes = 0;
};

Compiled compile(const Context& context, std::size_t budget);

}  // namespace tessella::detail
