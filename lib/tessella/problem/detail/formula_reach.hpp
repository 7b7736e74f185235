#pragma once

#include "tessella/distributed/detail/halos.hpp"
#include "tessella/formula/detail/interpret/time_blocks.hpp"
#include "tessella/problem/detail/setup.hpp"

// What follows from how far formulas read: the passes that they can take at once, and their halos.
namespace tessella::detail {

/// `read` and `assigned` are the fields of the job's inputs and outputs.
TimeBlock plan_block(const Setup& setup, const GridJob& job, const Graph& graph, const std::vector<int>& read,
                     const std::vector<int>& assigned);

/// Also opens the job's faces behind which the halos hold images.
std::unique_ptr<Halos> plan_halos(const Distribution& shares, const Graph& graph, int passes, GridJob& job);

}  // namespace tessella::detail
