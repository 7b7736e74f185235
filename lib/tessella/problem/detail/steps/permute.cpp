#include <algorithm>

#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"

namespace tessella::detail {
namespace {

Order read_axes(Planner& planner, int rank) {
  Order order;
  const auto* axes = planner.keys.find<NumberList>("axes");
  if (axes == nullptr) {
    std::reverse(order.logical + 3 - rank, order.logical + 3);
    return order;
  }
  if (std::ssize(axes->items) != rank)
    axes->fail("this lists ", axes->items.size(), " axes, but the field has rank ", rank);
  for (int at = 3 - rank; at < 3; ++at) {
    const Formula& item = axes->items[at - 3 + rank];
    order.logical[at] = axis_of(planner, item, rank);
    if (std::count(order.logical, order.logical + at, order.logical[at]) > 0)
      item.fail("the axis ", item.word, " is repeated");
  }
  return order;
}

StepWork plan_permute(StepSetup& setup) {
  Planner& planner = setup.planner();
  const FieldInfo in = planner.input();
  const Order order = read_axes(planner, in.grid.rank);
  const FieldInfo out = in.in_order(order).as(planner.declared_type("output").value_or(in.type));
  planner.output(out);
  const Job job = planner.job(in, out, text("permute ", order.logical[0], order.logical[1], order.logical[2]));
  return planner.work_of(plan_rearrangement(job, planner.distribution(out.grid), order, {}));
}

}  // namespace

StepKinds permute_steps() {
  return {{"permute",
           "reorder the axes, as numpy.transpose does",
           {input_key,
            output_key,
            {"axes", "for each axis of the output, the input's, counted from 0; default: reversed", false,
             KeyType::numbers}},
           plan_permute}};
}

}  // namespace tessella::detail
