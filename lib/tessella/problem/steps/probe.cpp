#include "tessella/problem/detail/values.hpp"

namespace tessella::detail {
namespace {

Action plan_probe(Setup& setup) {
  const Grid grid = setup.input("field").grid;
  const Node& at = setup.keys.at("at");
  int axis = 3 - grid.rank;
  const auto indices = per_axis(at, grid.rank, 0, [&](const Node& node) {
    const Index index = setup.whole(node, 0, longest_axis);
    // An index from a result that does not exist yet stands in as 1.
    const bool unknown =
        !setup.space().can_run() && !setup.contract.values.empty() && !setup.contract.values.back().second;
    if (index >= grid.shape[axis++] && !unknown)
      node.fail("index ", index, " lies outside the field, which has shape ", shape_text(grid.shape, grid.rank));
    return static_cast<double>(index);
  });
  const Index3 cell{static_cast<Index>(indices[0]), static_cast<Index>(indices[1]), static_cast<Index>(indices[2])};
  return {
      [cell, channel = setup.context.channel, result = setup.result(setup.keys.at("name"))](const StepArguments& call) {
        const Array& share = call.in[0];
        std::string bytes(share.box.contains(cell) ? size_of(share.type) : 0, '\0');
        if (!bytes.empty()) channel.space.download(bytes.data(), share.address(cell), bytes.size());
        bytes = channel.comm.all_gather(bytes);
        visit_type(share.type, [&]<class T>(T value) {
          std::memcpy(&value, bytes.data(), sizeof value);
          call.state.set_result(result, std::is_floating_point_v<T> ? Value{static_cast<double>(value)}
                                                                    : Value::of_whole(convert<Int128>(value)));
        });
      }};
}

}  // namespace

void define_probe(StepDefinitions& steps) {
  steps.push_back({"probe",
                   "make a result from one cell",
                   {name_key, {"field", "the field to read"}, {"at", "the cell's indices"}, every_key},
                   plan_probe});
}

}  // namespace tessella::detail
