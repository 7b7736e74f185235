#include "tessella/morphology/detail/distance/distance.hpp"

#include "tessella/problem/detail/slabs.hpp"
#include "tessella/problem/detail/values.hpp"

namespace tessella::detail {
namespace {

Action plan_step(Setup& setup) {
  const FieldInfo in = setup.input();
  in.grid.require_lengths("a distance");
  const FieldInfo out = in.as(Type::float32);
  setup.gaps = Gaps::any;  // without a zero cell it is infinite
  setup.write(setup.keys.at("output"), out);
  const Job job = setup.job_on_lines(in, out);
  return refusing_gaps(setup, in.type, action_of(plan_distance(job, in.grid.spacing, step_boundary(setup, in))));
}

}  // namespace

void define_distance(StepDefinitions& steps) {
  steps.push_back({"distance",
                   "the exact Euclidean distance to the nearest zero cell, by spacing",
                   {input_key, output_key, boundary_key},
                   plan_step});
}

}  // namespace tessella::detail
