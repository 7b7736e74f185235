#include "tessella/morphology/detail/plan/choose.hpp"

#include "tessella/morphology/detail/box/box.hpp"

// Chooses a device's kernels for a box. Costs are in the unit of `cost_of_chords`.
namespace tessella::detail {
namespace {

/// A pass along one axis takes any window, and costs much the same for every size of cell until memory limits it. But
/// threads idle if its lines are short, or if few lie side by side.
double cost_of_line(const Pass& pass, const Index3& axis) {
  const Index3 shape = pass.order(pass.out_shape);
  const auto idling = [](double enough, Index cells) {
    return greater(1.0, enough / static_cast<double>(greater<Index>(1, cells)));
  };
  const double bytes = size_of(pass.in_type);
  return greater(0.3 + 0.04 * bytes, 0.098 * bytes) *
         (axis[2] != 0 ? idling(300, shape[2]) : idling(80, dot(axis, shape)) * idling(24, shape[2]));
}

/// Passes of running maxima on a device.
struct BoxPasses {
  std::vector<std::pair<OperationPtr (*)(const Pass&), Pass>> passes;
  double cost = 0;

  /// Adds the marked axes of the box: as one rectangle, or one by one.
  void add(const Pass& pass, const Box3& reach, const Index3& axes) {
    std::vector<Index3> lines;
    for (const Index3 axis : {Index3{0, 0, 1}, {0, 1, 0}, {1, 0, 0}}) {
      if (dot(axis, axes) * dot(axis, reach.extents()) > 1) lines.push_back(axis);
    }
    double by_lines = 0;
    for (const Index3& axis : lines) by_lines += cost_of_line(pass, axis);
    const double at_once = cost_of_rectangle(part_of_box(pass, reach, axes));
    cost += lesser(by_lines, at_once);
    if (at_once < by_lines) return passes.push_back({plan_rectangle_on_device, part_of_box(pass, reach, axes)});
    for (const Index3& axis : lines) passes.emplace_back(plan_box_line_on_device, part_of_box(pass, reach, axis));
  }
};

}  // namespace

std::vector<Stage> device_box_stages(const Pass& pass, const Box3& reach) {
  const Index3 with_rows = reach.extent(1) > 1 ? Index3{0, 1, 1} : Index3{1, 0, 1};
  BoxPasses running;
  running.add(pass, reach, with_rows);
  running.add(pass, reach, Index3{1, 1, 1} - with_rows);
  const Pass whole = part_of_box(pass, reach, {1, 1, 1});
  if (OperationPtr staircase = plan_shared_chords(whole, running.cost)) return {stage_of(staircase, whole)};
  std::vector<Stage> stages;
  stages.reserve(running.passes.size());
  for (const auto& [plan, own] : running.passes) stages.push_back(stage_of(plan(own), own));
  return stages;
}

}  // namespace tessella::detail
