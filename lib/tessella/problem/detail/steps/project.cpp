#include "tessella/arrays/detail/project.hpp"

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
  // Each rank needs whole lines along the dropped axis: those that end in its subdomain of the output.
  const Split split = planner.distribution(out.grid).split;
  const auto lines_of = [&](int rank) {
    Box3 lines = split.subdomain(rank);
    if (!lines.empty()) lines.end[0] = in.grid.shape[axis];
    return order.inverse()(lines);
  };
  const Distribution grid = planner.distribution(in.grid);
  std::optional<Exchange> exchange;
  if (grid.split.subdomain(0) != lines_of(0)) exchange = grid.to_boxes(lines_of, grid.split.order);
  const Array lines = packed_array(nullptr, in.type, in.grid.rank, lines_of(grid.part), grid.split.order);
  setup.set_algorithm("one pass");
  setup.set_workspace(exchange ? lines.bytes() : 0);
  return [order, with, exchange, lines](const StepArguments& call) {
    const Array cells = exchange ? lines.with_data(call.workspace) : call.in[0];
    if (exchange) exchange->run(call.in[0], cells);
    if (!call.out[0].box.empty())
      project(call.space, cells.in_order(order).moved_to({}), call.out[0].moved_to({}), with);
  };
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
