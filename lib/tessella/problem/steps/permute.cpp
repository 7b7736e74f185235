#include <algorithm>

#include "tessella/arrays/detail/copy.hpp"
#include "tessella/problem/detail/values.hpp"

namespace tessella::detail {
namespace {

Order read_axes(Setup& setup, int rank) {
  Order order;
  const Node* axes = setup.keys.find("axes");
  if (axes == nullptr) {
    std::reverse(order.logical + 3 - rank, order.logical + 3);
    return order;
  }
  if (static_cast<int>(axes->list("a list of axes").size()) != rank)
    axes->fail("this lists ", axes->items.size(), " axes, but the field has rank ", rank);
  for (int at = 3 - rank; at < 3; ++at) {
    const Node& item = axes->items[at - 3 + rank];
    const bool named = (item.word == "z" || item.word == "y" || item.word == "x") && !setup.state.find(item.word);
    order.logical[at] = named ? axis_named(item, rank)
                              : 3 - rank + static_cast<int>(setup.fixed_whole(item, -rank, rank - 1) + rank) % rank;
    if (std::count(order.logical, order.logical + at, order.logical[at]) > 0)
      item.fail("the axis ", item.word, " is repeated");
  }
  return order;
}

Action plan_permute(Setup& setup) {
  const FieldInfo in = setup.input();
  const Order order = read_axes(setup, in.grid.rank);
  const Node& output = setup.keys.at("output");
  const FieldInfo out = in.in_order(order).as(setup.kept_type(output, in.type));
  setup.write(output, out);
  if (!setup.comm().alone()) {
    const Split split = setup.distribution(in.grid).split;
    const Exchange exchange =
        setup.distribution(out.grid).from_boxes([&](int rank) { return order(split.subdomain(rank)); });
    return {[exchange, order](const StepArguments& call) { exchange.run(call.in[0].in_order(order), call.out[0]); },
            "exchange"};
  }
  Job job = setup.job(in, out, text("permute ", order.logical[0], order.logical[1], order.logical[2]));
  job.in = job.in.in_order(order);
  const OperationPtr copy = plan_copy(job);
  return {[copy, order](const StepArguments& call) { copy->run(call.in[0].in_order(order), call.out[0], nullptr); },
          copy->algorithm()};
}

}  // namespace

void define_permute(StepDefinitions& steps) {
  steps.push_back({"permute",
                   "reorder the axes, as numpy.transpose does",
                   {input_key,
                    output_key,
                    {"axes", "for each axis of the output, the input's, counted from 0; default: reversed", false}},
                   plan_permute});
}

}  // namespace tessella::detail
