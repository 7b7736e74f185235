#pragma once

#include "tessella/io/detail/preview/plot.hpp"
#include "tessella/problem/detail/planning/state.hpp"

namespace tessella::detail {

/// Adds the results' curves, and labels the axes that have no label. Numbers are drawn over their innermost loop's
/// variable. Inside loops, it takes the histograms and the inner histories of the open pass.
void plot_results(const State& state, const std::vector<std::string>& names, Plot& plot);

}  // namespace tessella::detail
