#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tessella/problem/detail/step.hpp"

// Von Neumann analysis of the linear updates in a loop.
namespace tessella::detail {

/// The terms of a node, if it is linear in fields with weights that are known before the run. Parts that read no
/// field are sources, which do not change stability. `fields` numbers the graph's inputs.
std::optional<LinearRule> linear_rule(const Graph& graph, int root, const std::vector<int>& fields, const State& state);

/// What one step of a loop's body does. A field that it writes without a rule takes no part, nor do those that follow
/// from it.
struct LinearStep {
  std::vector<int> writes;
  std::vector<LinearRule> rules;
};

struct Instability {
  std::size_t step;  ///< the first with neighbours
  std::string message;
};

/// Whether some wave grows from pass to pass, and faster than a constant field does.
std::optional<Instability> find_instability(const std::vector<LinearStep>& body, const State& state);

}  // namespace tessella::detail
