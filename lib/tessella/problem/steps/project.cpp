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
  FieldInfo out = in.in_order(order).as(setup.kept_type(output, natural));
  out.grid.shape[0] = 1;
  out.grid.settle(--out.grid.rank);
  out.rules[0] = {};
  setup.write(output, out);
  // Each rank needs whole lines along the dropped axis: those that end in its share of the output.
  const Split split = setup.distribution(out.grid).split;
  const auto lines_of = [&](int rank) {
    Box3 lines = split.subdomain(rank);
    if (!lines.empty()) lines.end[0] = in.grid.shape[axis];
    return order.inverse()(lines);
  };
  const Distribution grid = setup.distribution(in.grid);
  std::optional<Exchange> exchange;
  if (grid.split.subdomain(0) != lines_of(0)) exchange = grid.to_boxes(lines_of, grid.split.order);
  const Array lines = packed_array(nullptr, in.type, in.grid.rank, lines_of(grid.part), grid.split.order);
  const auto run = [order, with, exchange, lines, space = setup.space()](const StepArguments& call) {
    const Array cells = exchange ? lines.with_data(call.workspace) : call.in[0];
    if (exchange) exchange->run(call.in[0], cells);
    if (!call.out[0].box.empty()) project(space, cells.in_order(order).moved_to({}), call.out[0].moved_to({}), with);
  };
  return {run, "one pass", exchange ? lines.bytes() : 0};
}

}  // namespace

void define_project(StepDefinitions& steps) {
  steps.push_back({"project",
                   "drop an axis by reducing along it",
                   {input_key, output_key, {"axis", "z, y or x"}, {"with", "max, min, sum or mean"}},
                   plan_project});
}

}  // namespace tessella::detail
