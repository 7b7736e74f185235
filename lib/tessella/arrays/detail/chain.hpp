#pragma once

#include <vector>

#include "tessella/core/detail/exec/operation.hpp"
#include "tessella/core/detail/grid/edges.hpp"

namespace tessella::detail {

/// A kernel in a chain. It may assume unit stride on the innermost axis, and arrays that do not overlap.
struct Stage {
  OperationPtr kernel;
  Type type;   ///< of its output
  Box3 reach;  ///< the offsets that it reads
};

/// Converts the cells to `type`.
Stage copy_stage(const Space& space, Type type);

/// The order in which a job's kernels work.
inline Order working_order(const Job& job) { return memory_order(job.out); }

/// Runs stages one after another, back and forth between the output and one array of workspace (two, if the output
/// cannot hold what lies between). Adds copies where the arrays overlap or are not in rows. By default, its name is the
/// stages'.
OperationPtr plan_chain(const Job& job, const Edges& edges, std::vector<Stage> stages, const std::string& name = {});

}  // namespace tessella::detail
