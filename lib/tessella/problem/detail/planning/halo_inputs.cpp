#include "tessella/problem/detail/planning/halo_inputs.hpp"

#include "tessella/distributed/detail/halos.hpp"
#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/stencil/detail/apply/stencil_input.hpp"

namespace tessella::detail {
namespace {

struct PaddedInput {
  int place;
  Index3 width;
  Halos halos;
  Edges edges;
  Array padded;

  Box3 grown(const Box3& box) const { return box.empty() ? box : Box3{box.begin - width, box.end + width}; }
  std::size_t bytes() const { return aligned(padded.bytes()) + halos.workspace_bytes(); }

  Array fill(const StepArguments& call, std::byte* memory) const {
    const Array made = padded.with_data(memory);
    halos.run(call.in.subspan(place, 1), memory + aligned(made.bytes()), [&](std::size_t piece, auto cells) {
      copy_with_ghosts(call.space, cells[0], edges, made.piece(grown(halos.pieces()[piece].out)));
    });
    return made;
  }
};

PaddedInput plan_padding(Planner& planner, int place, Index reach) {
  const Field& field = planner.state.fields[planner.contract.reads[place]];
  const FieldInfo& info = field.now();
  Index3 width{};
  for (int axis = 3 - info.grid.rank; axis < 3; ++axis) {
    width[axis] = reach;
    require_neighbours(field, axis);
  }
  const Distribution grid = planner.distribution(info.grid);
  const bool periodic = info.rules[grid.split.axis][0].rule == Rule::periodic;
  PaddedInput input{place,
                    width,
                    Halos(grid, {{info.type, width, periodic}}),
                    make_edges(info.rules, info.grid.shape, info.grid.spacing),
                    {}};
  AxisEdges& cut = input.edges.axes[grid.split.axis];
  if (input.halos.wraps()) cut.low = cut.high = Rule::exists;
  input.padded = packed_array(nullptr, info.type, info.grid.rank, input.grown(grid.own()), grid.split.order);
  return input;
}

}  // namespace

StepWork with_halos(Planner& planner, StepWork work) {
  const std::size_t own_bytes = planner.contract.workspace = aligned(planner.contract.workspace);
  std::vector<PaddedInput> inputs;
  for (const auto& [place, reach] : planner.halos)
    planner.contract.workspace += inputs.emplace_back(plan_padding(planner, place, reach)).bytes();
  return [=, work = std::move(work), in = std::vector<Array>()](const StepArguments& call) mutable {
    in.assign(call.in.begin(), call.in.end());
    std::byte* memory = call.workspace + own_bytes;
    for (const PaddedInput& input : inputs) {
      in[input.place] = input.fill(call, memory);
      memory += input.bytes();
    }
    StepArguments padded = call;
    padded.in = in;
    work(StepCall(padded));
  };
}

}  // namespace tessella::detail
