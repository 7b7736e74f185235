#pragma once

#include "tessella/morphology/detail/plan/element_spec.hpp"
#include "tessella/problem/detail/setup.hpp"

namespace tessella::detail {

/// A step's `element`, for a field on this grid.
ElementSpec element_from(Setup& setup, const Node& node, const Grid& grid);

/// What of an element decides the speed.
std::string element_text(const ElementSpec& spec, int rank);

}  // namespace tessella::detail
