#include "tessella/morphology/detail/distance/distance.hpp"
#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/steps/regions/fields.hpp"

namespace tessella::detail {
namespace {

StepWork plan_lengths(bool is_thickness, StepSetup& setup) {
  Planner& planner = setup.planner();
  const FieldInfo in = planner.input();
  in.grid.require_lengths(is_thickness ? "a thickness" : "a distance");
  const FaceRules rules = step_boundary(planner, in);
  planner.gaps = Gaps::any;  // without a zero cell it is infinite
  const Type type = is_thickness ? Type::float32 : filtered_type(planner, Type::float32);
  const Job job = planner.job(in, planner.output(in.as(type)).info);
  const OperationPtr operation =
      is_thickness ? plan_local_thickness(job, in.grid.spacing, rules) : plan_distance(job, in.grid.spacing, rules);
  return refusing_gaps(planner, "input", planner.work_of(operation));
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
