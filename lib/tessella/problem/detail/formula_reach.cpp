#include "tessella/problem/detail/formula_reach.hpp"

#include <algorithm>

namespace tessella::detail {

TimeBlock plan_block(const Setup& setup, const GridJob& job, const Graph& graph, const std::vector<int>& read,
                     const std::vector<int>& assigned) {
  TimeBlock block;
  for (const int field : read) {
    const auto output = std::find(assigned.begin(), assigned.end(), field);
    block.successors.push_back(output == assigned.end() ? -1 : static_cast<int>(output - assigned.begin()));
    const BlockPtr& home = setup.state.fields[field].home;
    if (home && setup.space().on_device() && reinterpret_cast<std::uintptr_t>(home->memory.get()) % 32 != 0) return {};
  }
  // All passes of a block have the same numbers.
  const int step = setup.state.loops.back().variable;
  for (int node = 0; node < graph.size(); ++node) {
    if (graph[node].op == Op::scalar && graph[node].number == step) return {};
  }
  for (const auto& [scalar, value] : setup.contract.values) {
    if (scalar == step) return {};
  }
  block.passes = passes_at_once(job, graph.reads(), block.successors, setup.context.block_steps);
  return block;
}

std::unique_ptr<Halos> plan_halos(const Distribution& shares, const Graph& graph, int passes, GridJob& job) {
  const int axis = shares.split.axis;
  std::vector<HaloInput> inputs;
  for (const GridInput& input : job.inputs) {
    const Index3 width = width_of(reach_of(graph.reads(passes > 1 ? -1 : static_cast<int>(inputs.size()))));
    inputs.push_back({input.type,
                      {passes * width[0], passes * width[1], passes * width[2]},
                      input.edges.axes[axis].low == Rule::periodic});
  }
  auto halos = std::make_unique<Halos>(shares, inputs);
  for (GridInput& input : job.inputs) {
    AxisEdges& edges = input.edges.axes[axis];
    if (halos->wraps() && edges.low == Rule::periodic) edges.low = edges.high = Rule::exists;
  }
  return halos;
}

}  // namespace tessella::detail
