#pragma once

#include "tessella/io/detail/preview/plot.hpp"
#include "tessella/problem/detail/planning/planner.hpp"

// Results that a step writes or draws.
namespace tessella::detail {

/// Those of the key `results`. A run leaves out the ones whose steps have not been due yet.
std::vector<std::pair<Word, const Scalar*>> listed_results(const Planner& planner);

/// Adds their curves, and labels the axes that have no label. Numbers are drawn over their innermost loop's variable.
/// Of a histogram's values it takes those that the open `for` loops have made in this pass, or in an open repeat or
/// evolve the latest.
void plot_results(const State& state, const std::vector<std::string>& names, Plot& plot);

}  // namespace tessella::detail
