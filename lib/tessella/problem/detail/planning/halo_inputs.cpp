#include "tessella/problem/detail/planning/halo_inputs.hpp"

#include "tessella/distributed/detail/padding.hpp"
#include "tessella/problem/detail/formulas/field_formulas.hpp"
#include "tessella/problem/detail/formulas/varying_faces.hpp"
#include "tessella/problem/detail/planning/grids.hpp"

namespace tessella::detail {
namespace {

Padding padding_of(Planner& planner, const Field& field, Index reach, Arena& arena) {
  const FieldInfo& info = field.now();
  Index3 width{};
  for (int axis = 3 - info.grid.rank; axis < 3; ++axis) {
    width[axis] = reach;
    require_neighbours(field, axis);
    for (const int side : {0, 1}) require_boundary(planner.state, field, axis, side);
  }
  return {planner.distribution(info.grid), planner.context.geometry(info), width,
          make_edges(even_faces(planner, info.rules, info.grid), info.grid.shape, info.grid.spacing), arena};
}

}  // namespace

StepWork with_halos(Planner& planner, StepWork work) {
  Contract& contract = planner.contract;
  Arena arena;
  arena.lend(contract.workspace);
  std::map<int, Padding> paddings;
  for (const auto& [place, reach] : planner.halos) {
    const Field& field = planner.state.fields[contract.reads[place]];
    paddings.emplace(place, padding_of(planner, field, reach, arena));
  }
  contract.workspace = arena.bytes();
  return [=, work = std::move(work), in = std::vector<Array>()](const StepArguments& call) mutable {
    in.assign(call.in.begin(), call.in.end());
    for (const auto& [place, padding] : paddings) in[place] = padding.run(call.space, call.in[place], call.workspace);
    StepArguments padded = call;
    padded.in = in;
    padded.workspace = arena.scratch(call.workspace);
    work(StepCall(padded));
  };
}

}  // namespace tessella::detail
