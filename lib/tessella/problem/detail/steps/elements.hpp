#pragma once

#include "tessella/problem/detail/planning/planner.hpp"

namespace tessella::detail {

/// The step's `element`, in cells of that grid.
ElementSpec element_on(Planner& planner, const Grid& grid);

inline constexpr const char* flat_elements = "{box: n}, {ball: r}, {diamond: r} or {footprint: ...}";

}  // namespace tessella::detail
