#pragma once
#include "tessella/morphology/detail/plan/pass.hpp"

// Operations that are envelopes along each axis. Their input holds the whole grid, unless the job is on blocks.
namespace tessella::detail {

/// The distance to the nearest zero cell. The output is floating-point.
OperationPtr plan_distance(const Job& job, const Spacing& spacing, const FaceRules& rules);

/// For each non-zero cell, the radius of the largest ball around it that holds no zero cell. The output is float32.
OperationPtr plan_local_thickness(const Job& job, const Spacing& spacing, const FaceRules& rules);

/// Its second half, from the distances to any part of the grid.
OperationPtr plan_covering_balls(const Job& job, const Spacing& spacing, const FaceRules& rules);
OperationPtr plan_portable_covering_balls(const Job& job, const Spacing& spacing, const FaceRules& rules);
inline std::string covering_balls_name(const Space& space) {
  return space.is_portable() ? "portable" : "envelopes + covering balls";
}

/// A pass over bool as a threshold of squared distances; null unless that gives the very cells that its window does.
OperationPtr plan_ball_by_distance(const Pass& pass, const ElementSpec& element);

/// Throws unless each spacing is positive and finite. Returns the least on the axes that have an extent.
double finest_spacing(const Spacing& spacing, const Index3& shape);

}  // namespace tessella::detail
