#pragma once

#include "tessella/formula/detail/ir/program.hpp"

// Several passes of a loop in one pass over memory. A tile marches along the outermost axis, and keeps a few planes of
// each pass near the processor. Each pass computes a little more than the next one needs, so tiles share nothing.
// Every cell goes through the same arithmetic as in single passes.
namespace tessella::detail {

struct TimeBlock {
  int passes = 1;
  /// For each input, the output that takes its place in the next pass; or -1 if it stays as it is.
  std::vector<int> successors{};
};

/// The job's memory order, turned so that an image marches along its rows' axis.
Order marching_order(const GridJob& job);

/// The passes to take at once: `wanted` if that is not 0, else as many as pay. 1 where the formulas allow no more.
int passes_at_once(const GridJob& job, const std::vector<Read>& reads, const std::vector<int>& successors, int wanted);

/// If it `generates`, null where no RowKernel can be had.
OperationPtr plan_blocked_rows(const GridJob& job, const Program& program, const TimeBlock& block, bool generates);
/// Null where NVRTC is missing, or the planes do not fit a multiprocessor. Its arrays are packed and aligned.
OperationPtr plan_blocked_kernel(const GridJob& job, const Program& program, const TimeBlock& block);

}  // namespace tessella::detail
