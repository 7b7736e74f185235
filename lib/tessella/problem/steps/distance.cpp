#include "tessella/morphology/detail/distance.hpp"

#include "tessella/problem/detail/setup.hpp"

namespace tessella::detail {

void define_distance(StepDefinitions& steps) {
  const auto define = [&](const char* name, const char* summary, OperationPtr (*plan)(const Job&, const Spacing&)) {
    steps.push_back({name, summary, {input_key, output_key}, [plan](Setup& setup) {
                       const FieldInfo in = setup.input();
                       const FieldInfo out = in.as(Type::float32);
                       setup.write(setup.keys.at("output"), out);
                       return action_of(plan({setup.space(), setup.geometry(in), setup.geometry(out), in.grid.shape},
                                             in.grid.spacing));
                     }});
  };
  define("distance", "the exact Euclidean distance to the nearest zero cell, by spacing", plan_distance);
  define("local_thickness", "the radius of the largest inscribed ball that covers each non-zero cell",
         plan_local_thickness);
}

}  // namespace tessella::detail
