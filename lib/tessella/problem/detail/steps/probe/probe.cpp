#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"
#include "tessella/problem/detail/steps/probe/points.hpp"

namespace tessella::detail {
namespace {

StepWork plan_probe(StepSetup& setup) {
  Planner& planner = setup.planner();
  if (setup.has("at") == setup.has("points"))
    fail("probe needs either the key 'at', with a cell's indices, or 'points', with positions");
  const Grid grid = planner.input("field").grid;
  if (setup.has("points")) return plan_points(planner, planner.state.fields[planner.contract.reads[0]]);
  Index3 cell{};
  int axis = 3 - grid.rank;
  per_axis(planner.keys.at<NumberList>("at"), grid.rank, 0, [&](const Formula& number) {
    if (number.literal && *number.literal != std::floor(*number.literal))
      number.fail("'at' takes whole numbers, which are indices; for a position between cells, write 'points'");
    cell[axis] = whole_from(number, planner.number(number).value_or(0), 0, longest_axis);
    if (cell[axis] >= grid.shape[axis])
      number.fail("index ", cell[axis], " lies outside the field, which has shape ", shape_text(grid.shape, grid.rank));
    return ++axis;
  });
  return [cell, blocks = planner.distribution(grid), result = setup.result("name")](const StepArguments& call) {
    const Array& own = call.in[0];
    const std::string bytes = blocks.cell(own, cell);
    visit_type(own.type, [&]<class T>(T value) {
      std::memcpy(&value, bytes.data(), sizeof value);
      call.state.set_result(result.number, std::is_floating_point_v<T> ? Value{static_cast<double>(value)}
                                                                       : Value::of_whole(convert<Int128>(value)));
    });
  };
}

}  // namespace

StepKinds probe_steps() {
  return {{"probe",
           "make a result from one cell, or from positions between cells",
           {name_key,
            {"field", "the field to read", true, KeyType::input},
            {"at", "the cell's indices", false, KeyType::numbers},
            {"points", "positions to interpolate at: a list, a CSV file, or a line {from, to, count}", false,
             KeyType::points},
            every_key},
           plan_probe}};
}

}  // namespace tessella::detail
