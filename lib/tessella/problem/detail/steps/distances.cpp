#include "tessella/arrays/detail/copy.hpp"
#include "tessella/distributed/detail/memory.hpp"
#include "tessella/morphology/detail/distance/distance.hpp"
#include "tessella/problem/detail/formulas/exactness.hpp"
#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"

namespace tessella::detail {
namespace {

/// The same work, which first fails if its input holds NaN: a gap is neither inside a shape nor outside it.
StepWork refusing_gaps(Planner& planner, Type input, StepWork work) {
  if (!is_float(input)) return work;
  planner.contract.workspace = std::max(planner.contract.workspace, statistics_workspace(planner.space()));
  return [work, comm = planner.comm(), name = planner.keys.word("input").word](const StepArguments& call) {
    const Array& cells = call.in[0];
    if (comm.any(!cells.box.empty() && statistics(call.space, cells, nullptr, call.workspace).has_nan())) {
      fail("'", name, "' has gaps (NaN), which are neither inside nor outside; measure a mask, such as '", name,
           " > 0' to leave them out or '", name, " != 0' to take them in");
    }
    work(StepCall(call));
  };
}

/// The halo is as wide as the largest ball, so the second half is planned when the distances are known.
StepWork thickness_on_ranks(Planner& planner, const Job& job, const Grid& grid, const FaceRules& rules) {
  const OperationPtr distance = plan_distance(job, grid.spacing, rules);
  const std::size_t radii_bytes = aligned(job.out.bytes());
  planner.contract.algorithm = "envelopes + covering balls";
  planner.contract.workspace = radii_bytes + std::max(distance->workspace_bytes(), statistics_workspace(job.space));
  return [=, cut = planner.distribution(grid), comm = planner.comm()](const StepArguments& call) {
    const Array radii = job.out.with_data(call.workspace);
    std::byte* rest = call.workspace + radii_bytes;
    distance->run(call.in[0], radii, rest);
    const double largest = of_all_ranks(comm, statistics(job.space, radii, nullptr, rest)).most;
    if (std::isinf(largest)) return copy_cells(job.space, radii, call.out[0]);

    Index3 width{};
    for (int axis = 0; axis < 3; ++axis)
      width[axis] =
          1 + static_cast<Index>(std::min(largest / grid.spacing[axis], static_cast<double>(grid.shape[axis])));
    const auto plan = [&](const Job& piece, const FaceRules& own) {
      return plan_covering_balls(piece, grid.spacing, own);
    };
    const OperationPtr balls =
        plan_in_pieces({job.space, radii, job.out, grid.shape}, cut, cut.split, {width, rules, plan});
    if (const std::size_t free = memory_per_rank(job.space, comm); balls->workspace_bytes() > free) {
      fail("not enough memory: the largest ball has radius ", largest, ", so its halo needs ",
           bytes_text(static_cast<double>(balls->workspace_bytes())), ", but ", bytes_text(static_cast<double>(free)),
           " is available for each rank");
    }
    balls->run(radii, call.out[0], job.space.allocate("tessella::workspace", balls->workspace_bytes()).get());
  };
}

StepWork plan_lengths(bool is_thickness, StepSetup& setup) {
  Planner& planner = setup.planner();
  const FieldInfo in = planner.input();
  in.grid.require_lengths(is_thickness ? "a thickness" : "a distance");
  const FaceRules rules = step_boundary(planner, in);
  planner.gaps = Gaps::any;  // without a zero cell it is infinite
  const Job job = planner.job_on_lines(in, planner.output(in.as(Type::float32)).info);
  if (is_thickness && job.partition)
    return refusing_gaps(planner, in.type, thickness_on_ranks(planner, job, in.grid, rules));
  const OperationPtr operation =
      is_thickness ? plan_local_thickness(job, in.grid.spacing, rules) : plan_distance(job, in.grid.spacing, rules);
  return refusing_gaps(planner, in.type, planner.work_of(operation));
}

}  // namespace

StepKinds distances_steps() {
  const std::vector keys{input_key, output_key, boundary_key};
  return {{"distance", "the exact Euclidean distance to the nearest zero cell, by spacing", keys,
           std::bind_front(plan_lengths, false)},
          {"local_thickness", "the radius of the largest inscribed ball that covers each non-zero cell", keys,
           std::bind_front(plan_lengths, true)}};
}

}  // namespace tessella::detail
