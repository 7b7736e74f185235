#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"

namespace tessella::detail {
namespace {

StepWork plan_crop(StepSetup& setup) {
  Planner& planner = setup.planner();
  const FieldInfo in = planner.input();
  const int rank = in.grid.rank;
  Box3 box = in.grid.box();
  const auto read_corner = [&](const char* key, Index3& corner) {
    const auto* given = planner.keys.find<NumberList>(key);
    if (given == nullptr) return;
    int axis = 3 - rank;
    per_axis(*given, rank, 0, [&](const Formula& number) {
      corner[axis] = planner.fixed_whole(number, 0, longest_axis);
      if (corner[axis] > in.grid.shape[axis])
        number.fail("'", key, "' is ", corner[axis], " here, but the field has shape ",
                    shape_text(in.grid.shape, rank));
      return ++axis;
    });
  };
  read_corner("from", box.begin);
  read_corner("to", box.end);
  if (box.empty())
    fail("the crop from ", shape_text(box.begin, rank), " to ", shape_text(box.end, rank),
         " is empty; 'to' is exclusive");

  const FieldInfo out = in.part(box).as(planner.declared_type("output").value_or(in.type));
  planner.output(out);
  return planner.work_of(
      plan_rearrangement(planner.job(in, out, "crop"), planner.distribution(out.grid), {}, box.begin));
}

}  // namespace

StepKinds crop_steps() {
  return {{"crop",
           "keep a box of cells, at their positions",
           {input_key,
            output_key,
            {"from", "its first cell; default 0", false, KeyType::numbers},
            {"to", "its end, exclusive; default: the shape", false, KeyType::numbers}},
           plan_crop}};
}

}  // namespace tessella::detail
