#pragma once

#include <string>
#include <vector>

#include "tessella/problem/detail/state.hpp"

namespace tessella::detail {

/// CSV with a header. It has a row for each pass that made one of the results, with that pass's loop variables;
/// a histogram has a row for each bin.
std::string results_table(const State& state, const std::vector<std::string>& names);

}  // namespace tessella::detail
