#include "tessella/arrays/detail/project.hpp"

#include "tessella/problem/detail/values.hpp"

namespace tessella::detail {
namespace {

Action plan_project(Setup& setup) {
  const FieldInfo in = setup.input();
  if (in.grid.rank == 1) setup.keys.at("input").fail("a field of rank 1 has no axis left to project on; use reduce");
  const int axis = axis_named(setup.keys.at("axis"), in.grid.rank);
  const auto with =
      static_cast<Projection>(setup.keys.at("with").choice({"max", "min", "sum", "mean"}, "a projection"));

  // The dropped axis moves to the front, among those that the lower rank lacks.
  const Order order{{axis, axis == 0 ? 1 : 0, axis == 2 ? 1 : 2}};
  const Node& output = setup.keys.at("output");
  const Type natural = with <= Projection::min || in.type == Type::float32 ? in.type : Type::float64;
  FieldInfo out{setup.kept_type(output, natural),
                {in.grid.rank - 1, order(in.grid.shape), order(in.grid.spacing), order(in.grid.origin)},
                order(in.rules)};
  out.grid.shape[0] = 1;
  out.grid.spacing[0] = 1;
  out.grid.origin[0] = 0;
  out.rules[0] = {};
  setup.write(output, out);
  return {[order, with, space = setup.space()](const StepArguments& call) {
            project(space, call.in[0].in_order(order), call.out[0], with);
          },
          "one pass"};
}

}  // namespace

void define_project(StepDefinitions& steps) {
  steps.push_back({"project",
                   "drop an axis by reducing along it",
                   {input_key, output_key, {"axis", "z, y or x"}, {"with", "max, min, sum or mean"}},
                   plan_project});
}

}  // namespace tessella::detail
