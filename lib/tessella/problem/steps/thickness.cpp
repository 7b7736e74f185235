#include "tessella/arrays/detail/copy.hpp"
#include "tessella/distributed/detail/memory.hpp"
#include "tessella/morphology/detail/distance/distance.hpp"
#include "tessella/problem/detail/slabs.hpp"
#include "tessella/problem/detail/values.hpp"

namespace tessella::detail {
namespace {

/// The halo is as wide as the largest ball, so the second half is planned when the distances are known.
Action plan_on_shares(Setup& setup, const Job& job, const Grid& grid, const FaceRules& rules) {
  const OperationPtr distance = plan_distance(job, grid.spacing, rules);
  const std::size_t radii_bytes = aligned(job.out.bytes());
  const auto run = [=, shares = setup.distribution(grid)](const StepArguments& call) {
    const Array radii = job.out.with_data(call.workspace);
    std::byte* rest = call.workspace + radii_bytes;
    distance->run(call.in[0], radii, rest);
    const double largest = of_all_ranks(shares.channel.comm, statistics(job.space, radii, nullptr, rest)).most;
    if (std::isinf(largest)) return copy_cells(job.space, radii, call.out[0]);

    Index3 width{};
    for (int axis = 0; axis < 3; ++axis)
      width[axis] =
          1 + static_cast<Index>(std::min(largest / grid.spacing[axis], static_cast<double>(grid.shape[axis])));
    const auto plan = [&](const Job& piece, const FaceRules& own) {
      return plan_covering_balls(piece, grid.spacing, own);
    };
    const OperationPtr balls =
        plan_in_pieces({job.space, radii, job.out, grid.shape}, shares, shares.split, {width, rules, plan});
    if (const std::size_t free = memory_per_rank(job.space, shares.channel.comm); balls->workspace_bytes() > free) {
      fail("not enough memory: the largest ball has radius ", largest, ", so its halo needs ",
           bytes_text(static_cast<double>(balls->workspace_bytes())), ", but ", bytes_text(static_cast<double>(free)),
           " is available for each rank");
    }
    balls->run(radii, call.out[0], job.space.allocate("tessella::workspace", balls->workspace_bytes()).get());
  };
  return {run, "envelopes + covering balls",
          radii_bytes + std::max(distance->workspace_bytes(), statistics_workspace(job.space))};
}

Action plan_thickness(Setup& setup) {
  const FieldInfo in = setup.input();
  in.grid.require_lengths("a thickness");
  const FaceRules rules = step_boundary(setup, in);
  const FieldInfo out = in.as(Type::float32);
  setup.gaps = Gaps::any;  // without a zero cell it is infinite
  setup.write(setup.keys.at("output"), out);
  const Job job = setup.job_on_lines(in, out);
  return refusing_gaps(setup, in.type,
                       job.partition ? plan_on_shares(setup, job, in.grid, rules)
                                     : action_of(plan_local_thickness(job, in.grid.spacing, rules)));
}

}  // namespace

void define_thickness(StepDefinitions& steps) {
  steps.push_back({"local_thickness",
                   "the radius of the largest inscribed ball that covers each non-zero cell",
                   {input_key, output_key, boundary_key},
                   plan_thickness});
}

}  // namespace tessella::detail
