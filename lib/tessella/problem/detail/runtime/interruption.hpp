#pragma once

#include <functional>

#include "tessella/problem/detail/planning/context.hpp"

namespace tessella::detail {

/// For a step that is beginning, and can stop half way. The function is collective, and says whether it is to stop now.
/// The run is then saved, and a restart runs the step again on the fields that it has left.
std::function<bool()> interruption_of(const Context& context, State& state);

}  // namespace tessella::detail
