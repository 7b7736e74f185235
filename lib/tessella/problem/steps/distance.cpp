#include "tessella/morphology/detail/distance.hpp"

#include "tessella/problem/detail/setup.hpp"

namespace tessella::detail {

void define_distance(StepDefinitions& steps) {
  steps.push_back({"distance",
                   "the exact Euclidean distance to the nearest zero cell, by spacing",
                   {input_key, output_key},
                   [](Setup& setup) {
                     const FieldInfo in = setup.input();
                     const FieldInfo out = in.as(Type::float32);
                     setup.write(setup.keys.at("output"), out);
                     return action_of(plan_distance(setup.job_on_lines(in, out), in.grid.spacing));
                   }});
}

}  // namespace tessella::detail
