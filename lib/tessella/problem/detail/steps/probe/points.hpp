#pragma once

#include "tessella/problem/detail/planning/planner.hpp"

namespace tessella::detail {

/// The work of a probe with the key `points`, whose input has been read.
StepWork plan_points(Planner& planner, const Field& field);

}  // namespace tessella::detail
