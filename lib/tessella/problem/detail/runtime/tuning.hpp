#pragma once

#include "tessella/problem/detail/runtime/executor.hpp"

namespace tessella::detail {

/// Runs one pass of each repeat, without the steps that have effects, and adds a ranking for each operation with a
/// tile.
void tune_steps(const Context& context, State& state, FieldStore& store, Executor& executor,
                std::vector<TileRanking>& rankings);

}  // namespace tessella::detail
