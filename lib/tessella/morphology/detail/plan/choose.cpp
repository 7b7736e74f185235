#include "tessella/morphology/detail/plan/choose.hpp"

#include <algorithm>

#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/morphology/detail/box/box.hpp"
#include "tessella/morphology/detail/distance/distance.hpp"
#include "tessella/morphology/detail/rank/rank.hpp"

namespace tessella::detail {
namespace {

constexpr Index most_ranked_cells = Index{1} << 24;
/// With more rows than this in a ball, its bits cost more than distances do.
constexpr Index most_rows_for_bits = 3200;

/// Where NaNs lose, kernels take an absent cell for one; so then no window may be empty.
bool may_mistake_empty_windows(const Pass& pass) {
  return has_rule(pass.rules, Rule::ignore) && !pass.window.holds_centre() && is_float(pass.in_type) &&
         pass.nan == Nan::skip;
}

bool suits_keys(const Pass& pass) {
  return pass.window.is_flat() && pass.in_type == pass.out_type && !may_mistake_empty_windows(pass);
}

/// The box without the offsets that only lead to cells which others read too.
Box3 useful_reach(const Pass& pass) {
  Box3 reach = pass.window.reach();
  for (int axis = 0; axis < 3; ++axis) {
    reach.begin[axis] = greater(reach.begin[axis], -2 * pass.shape[axis]);
    reach.end[axis] = lesser(reach.end[axis], 2 * pass.shape[axis] + 1);
    const auto& [low, high] = pass.rules[axis];
    if (pass.shape[axis] == 1 && low.rule != Rule::constant && high.rule != Rule::constant)
      std::tie(reach.begin[axis], reach.end[axis]) = std::pair(0, 1);
  }
  return reach;
}

Index longest(const Index3& sides) { return greater(sides[0], greater(sides[1], sides[2])); }

/// Whether the window is the centre and its nearest neighbours, on the two inner axes or on all three.
[[maybe_unused]] bool is_cross(const Pass& pass) {
  const Box3 reach = pass.order(pass.window.reach());
  const Index depth = reach.extent(0) > 1 ? 1 : 0;
  bool fits = reach.begin == Index3{-depth, -1, -1} && reach.end == Index3{depth + 1, 2, 2};
  if (fits)
    each_cell(pass.window.reach(),
              [&](const Index3& offset) { fits &= pass.window.has(offset) == (dot(offset, offset) <= 1); });
  return fits;
}

std::vector<Stage> box_stages(const Pass& pass) {
  const Box3 reach = pass.order(useful_reach(pass));
  const Index3 sides = reach.extents();
  const auto stage = [&](OperationPtr (*plan)(const Pass&), const Index3& axes) {
    const Pass own = part_of_box(pass, reach, axes);
    return stage_of(plan(own), own);
  };
  // The host's small box takes one row at a time.
  const Index3 shape = pass.order(pass.out_shape);
  const bool short_rows = !pass.space.on_device() && shape[1] > 1 && shape[2] * size_of(pass.in_type) < short_row_bytes;
  if (longest(sides) <= 3 && !short_rows) return {stage(plan_small_box, {1, 1, 1})};
  if constexpr (has_device) {
    if (pass.space.on_device()) return device_box_stages(pass, reach);
  }
  // Running maxima down a plane take each of its short rows by itself, and chords take many at once.
  const auto in_plane =
      short_rows && sides[1] * shape[2] * size_of(pass.in_type) <= 2048 ? plan_chords : plan_box_lines;
  if (sides[0] * sides[1] <= 9) return {stage(plan_chords, {1, 1, 1})};
  if (sides[0] == 1 || sides[1] == 1) return {stage(sides[0] == 1 ? in_plane : plan_box_lines, {1, 1, 1})};
  return {stage(in_plane, {0, 1, 1}), stage(plan_box_lines, {1, 0, 0})};
}

/// A large box goes axis by axis, as its cells may be far more than the grid's.
std::vector<Stage> portable_stages(const Pass& pass) {
  if (may_mistake_empty_windows(pass)) return {stage_of(plan_direct(pass), pass)};
  if (!suits_keys(pass) || !pass.window.is_full() || !pass.window.holds_centre() ||
      longest(pass.window.reach().extents()) <= 3)
    return {stage_of(plan_portable_dilation(pass), pass)};
  const Box3 reach = pass.order(useful_reach(pass));
  std::vector<Stage> stages;
  for (const Index3 axis : {Index3{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}) {
    const Pass line = part_of_box(pass, reach, pass.order(axis));
    if (line.window.reach() != no_reach || (axis[2] != 0 && stages.empty()))
      stages.push_back(stage_of(plan_portable_dilation(line), line));
  }
  return stages;
}

}  // namespace

Pass part_of_box(Pass pass, const Box3& reach, const Index3& axes) {
  Box3 box = no_reach;
  for (int axis = 0; axis < 3; ++axis) {
    if (axes[axis] == 0) continue;
    box.begin[axis] = reach.begin[axis];
    box.end[axis] = reach.end[axis];
  }
  pass.window = Window(pass.order.inverse()(box));
  return pass;
}

std::vector<Stage> choose_stages(const Pass& pass, const Morphology& what) {
  if (pass.space.is_portable()) return portable_stages(pass);
  if (what.kernels == Kernels::direct) return {stage_of(plan_direct(pass), pass)};
  if (what.kernels == Kernels::dense_tiles || !suits_keys(pass)) {
    return {stage_of(suits_height_tiles(pass) ? plan_height_tiles(pass) : plan_direct(pass), pass)};
  }
  if (what.kernels == Kernels::shared_chords) {
    if (OperationPtr shared = plan_shared_chords(pass, highest<double>)) return {stage_of(shared, pass)};
  } else if (what.kernels != Kernels::chords) {
    if (pass.window.is_full() && pass.window.holds_centre()) return box_stages(pass);
    if constexpr (has_device) {
      if (pass.space.on_device() && what.kernels != Kernels::distances && is_cross(pass))
        return {stage_of(plan_small_box_on_device(pass), pass)};
    }
    const Index3 sides = pass.order(pass.window.reach()).extents();
    if (what.kernels == Kernels::distances || sides[0] * sides[1] > most_rows_for_bits) {
      if (OperationPtr ball = plan_ball_by_distance(pass, what.element)) return {stage_of(ball, pass)};
    }
    if (OperationPtr shared = plan_shared_chords(pass, cost_of_chords(pass))) return {stage_of(shared, pass)};
  }
  return {stage_of(plan_chords(pass), pass)};
}

Stage rank_stage(const Pass& pass, const Morphology& what) {
  if (!pass.window.is_flat() || what.element.kind == ElementSpec::Kind::paraboloid)
    fail("a median or percentile needs a flat element, without heights");
  const Index3 sides = pass.window.reach().extents();
  if ((pass.window.is_full() &&
       static_cast<double>(sides[0] * sides[1]) * static_cast<double>(sides[2]) > most_ranked_cells) ||
      pass.window.count() > most_ranked_cells) {
    fail("the element of a median or percentile has at most ", most_ranked_cells, " cells");
  }
  Pass own = pass;
  own.nan = Nan::propagate;
  own.percentile = what.percentile < 0 ? what.percentile + 100 : what.percentile;
  return stage_of(plan_rank_filter(own, what.kernels), own);
}

}  // namespace tessella::detail
