#pragma once

#include "tessella/problem/detail/planning/planner.hpp"

namespace tessella::detail {

/// The same work, for which each input in `planner.halos` is first copied to the workspace with its halo.
StepWork with_halos(Planner& planner, StepWork work);

}  // namespace tessella::detail
