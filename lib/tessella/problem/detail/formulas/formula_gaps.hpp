#pragma once

#include <vector>

#include "tessella/formula/detail/parse/syntax.hpp"
#include "tessella/problem/detail/planning/state.hpp"

namespace tessella::detail {

/// The ways in which cells that are not finite may rightly come into an output.
struct GapSources {
  Gaps own = Gaps::none;      ///< that the step puts there on purpose
  std::vector<int> fields{};  ///< whose gaps pass into it
  std::vector<int> filled{};  ///< whose infinities do, but not their NaN
};

/// What a step may make of these faces' values.
Gaps gaps_of(const FaceRules& rules);

/// A gap does not pass a condition, the other branch of `where(isnan(f), ...)`, or an infinite bound of min or max.
GapSources gap_sources(const State& state, const Syntax& syntax, bool reads_fields);

}  // namespace tessella::detail
