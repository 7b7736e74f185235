#include "tessella/arrays/detail/reduce/project.hpp"

#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"

namespace tessella::detail {
namespace {

StepWork plan_project(StepSetup& setup) {
  Planner& planner = setup.planner();
  const FieldInfo in = planner.input();
  if (in.grid.rank == 1) setup.refuse("input", "a field of rank 1 has no axis left to project on; use reduce");
  const int axis = axis_named(planner.keys.word("axis"), in.grid.rank);
  const auto with = static_cast<Projection>(setup.choice("with", {"max", "min", "sum", "mean"}, "a projection"));

  // The dropped axis moves to the front, among those that the lower rank lacks.
  const Order order{{axis, axis == 0 ? 1 : 0, axis == 2 ? 1 : 2}};
  const Type natural = with <= Projection::min || in.type == Type::float32 ? in.type : Type::float64;
  FieldInfo out = in.in_order(order).as(planner.declared_type("output").value_or(natural));
  out.grid.shape[0] = 1;
  out.grid.settle(--out.grid.rank);
  out.rules[0] = {};
  out.rule_basis[0] = {};
  out.origin_basis[0] = {};
  planner.output(out);
  const Job job = planner.job(in, out);
  const auto reduce = [with, space = job.space](const Array& lines, const Array& to) {
    project(space, lines, to, with);
  };
  return planner.work_of(plan_along_lines(job, planner.distribution(out.grid), order,
                                          job.space.is_portable() ? "portable" : "one pass", reduce));
}

}  // namespace

StepKinds project_steps() {
  return {{"project",
           "drop an axis by reducing along it",
           {input_key,
            output_key,
            {"axis", "z, y or x", true, KeyType::word},
            {"with", "max, min, sum or mean", true, KeyType::word}},
           plan_project}};
}

}  // namespace tessella::detail
