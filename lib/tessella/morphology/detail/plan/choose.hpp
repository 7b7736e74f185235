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

}  // namespace tessella::detail
