#pragma once

#include <vector>

#include "tessella/arrays/detail/chain.hpp"
#include "tessella/morphology/detail/plan/pass.hpp"
#include "tessella/morphology/detail/plan/plan.hpp"

namespace tessella::detail {

/// The fastest kernels for one dilation or erosion, chosen from the element itself.
std::vector<Stage> choose_stages(const Pass& pass, const Morphology& what);

Stage rank_stage(const Pass& pass, const Morphology& what);

/// For each entry of `erosions`, `what.iterations` erosions or dilations by the paraboloid.
OperationPtr plan_paraboloid(const Job& job, const Morphology& what, const std::vector<bool>& erosions);

inline Stage stage_of(OperationPtr kernel, const Pass& pass) {
  return {std::move(kernel), pass.out_type, pass.window.reach()};
}

/// The pass with a part of a box, on the axes that are marked. Both are in memory order.
Pass part_of_box(Pass pass, const Box3& reach, const Index3& axes);
std::vector<Stage> device_box_stages(const Pass& pass, const Box3& reach);

}  // namespace tessella::detail
