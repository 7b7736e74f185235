#include "tessella/regions/detail/filters/resize.hpp"

#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"

namespace tessella::detail {
namespace {

Index3 shape_of(StepSetup& setup, const Grid& grid) {
  Planner& planner = setup.planner();
  if (setup.has("shape") == setup.has("factor")) fail("resize needs either 'shape' or 'factor'");
  const bool scales = setup.has("factor");
  const auto& given = planner.keys.at<NumberList>(scales ? "factor" : "shape");
  const auto numbers = per_axis(given, grid.rank, 1, [&](const Formula& item) -> long double {
    if (!scales) return planner.fixed_whole(item, 1, longest_axis);
    const long double factor = planner.fixed_number(item);
    if (!(factor > 0)) item.fail("a factor is positive, not ", factor);
    return factor;
  });
  std::array<double, 3> lengths = numbers;
  for (int axis = 0; axis < 3 && scales; ++axis)
    lengths[axis] = greater(1.0, std::rint(numbers[axis] * static_cast<double>(grid.shape[axis])));
  if (lengths[0] * lengths[1] * lengths[2] > longest_axis)
    given.fail("the output would have more cells than any machine can hold");
  return {static_cast<Index>(lengths[0]), static_cast<Index>(lengths[1]), static_cast<Index>(lengths[2])};
}

StepWork plan_resize_step(StepSetup& setup) {
  Planner& planner = setup.planner();
  const FieldInfo in = planner.input();
  const auto with = static_cast<Resample>(
      setup.has("with") ? setup.choice("with", {"linear", "nearest", "mean", "max"}, "a way to resize") : 0);
  const bool picks = with == Resample::nearest || with == Resample::max;
  FieldInfo out = in.as(picks ? in.type : filtered_type(planner, in.type));
  out.grid.shape = shape_of(setup, in.grid);
  Spacing growth{};
  for (int axis = 0; axis < 3; ++axis)
    growth[axis] = static_cast<double>(in.grid.shape[axis]) / static_cast<double>(out.grid.shape[axis]);
  out.grid.stretch(growth, in.grid.rank);
  planner.output(out);
  const Distribution blocks = planner.distribution(out.grid);
  return planner.work_of(plan_resize(planner.job(in, out), &blocks, with));
}

}  // namespace

StepKinds resize_steps() {
  using enum KeyType;
  return {{"resize",
           "resample a field; its faces stay in place, so spacing and origin follow",
           {input_key,
            output_key,
            {"shape", "the new length of each axis", false, numbers},
            {"factor", "in place of shape: one for all lengths, or one for each", false, numbers},
            {"with", "linear (default) or nearest; for shrinking also mean or max", false, word}},
           plan_resize_step}};
}

}  // namespace tessella::detail
