#include "tessella/morphology/detail/distance/distance.hpp"
#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"

namespace tessella::detail {
namespace {

/// The same work, which first fails if its input holds NaN: a gap is neither inside a shape nor outside it.
StepWork refusing_gaps(Planner& planner, const Job& job, StepWork work) {
  if (!is_float(job.in.type)) return work;
  planner.contract.workspace = std::max(planner.contract.workspace, statistics_workspace(job.space));
  return [work, grid = job.distribution, name = planner.keys.word("input").word](const StepArguments& call) {
    if (grid->statistics(call.in[0], nullptr, call.workspace).has_nan()) {
      fail("'", name, "' has gaps (NaN), which are neither inside nor outside; measure a mask, such as '", name,
           " > 0' to leave them out or '", name, " != 0' to take them in");
    }
    work(StepCall(call));
  };
}

StepWork plan_lengths(bool is_thickness, StepSetup& setup) {
  Planner& planner = setup.planner();
  const FieldInfo in = planner.input();
  in.grid.require_lengths(is_thickness ? "a thickness" : "a distance");
  const FaceRules rules = step_boundary(planner, in);
  planner.gaps = Gaps::any;  // without a zero cell it is infinite
  const Job job = planner.job(in, planner.output(in.as(Type::float32)).info);
  const OperationPtr operation =
      is_thickness ? plan_local_thickness(job, in.grid.spacing, rules) : plan_distance(job, in.grid.spacing, rules);
  return refusing_gaps(planner, job, planner.work_of(operation));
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
