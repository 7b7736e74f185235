#pragma once

#include "tessella/problem/detail/planning/planner.hpp"

namespace tessella::detail {

/// Those of the key `results`. A run leaves out the ones whose steps have not been due yet.
inline std::vector<std::pair<Word, const Scalar*>> listed_results(const Planner& planner) {
  const State& state = planner.state;
  const auto& listed = planner.keys.at<WordList>("results");
  if (listed.items.empty()) listed.fail("this lists no result");
  std::vector<std::pair<Word, const Scalar*>> results;
  for (const Word& item : listed.items) {
    const auto found = state.find(item.word);
    if (!found && planner.space().can_run()) continue;
    if (!found) item.fail(not_found("result", item.word, state.all_names()));
    if (found->is_field || state.scalars[found->number].kind < Scalar::Kind::result)
      item.fail("'", item.word, "' is ", state.describe(*found), ", not a result");
    results.emplace_back(item, &state.scalars[found->number]);
  }
  return results;
}

}  // namespace tessella::detail
