#pragma once

#include "tessella/formula/detail/ir/graph.hpp"

namespace tessella::detail {

/// A term of a field's new value. Its weight is `fixed + scaled`.
struct LinearTerm {
  int field;
  Index3 offset;
  double fixed;
  double scaled;  ///< the part that a leading factor multiplies
};

/// A new value that is linear in fields.
struct LinearRule {
  int field = 0;
  std::vector<LinearTerm> terms{};
  std::vector<double> factors{};  ///< that lead its stencils, as 0.1 does in u + 0.1 * laplacian(u)
};

/// The terms of a node, if it is linear in fields with weights that are known: `scalars` gives NaN for one that is not.
/// Parts that read no field are sources, and left out. `fields` numbers the graph's inputs.
std::optional<LinearRule> linear_rule(const Graph& graph, int root, const std::vector<int>& fields,
                                      const ScalarValues& scalars);

}  // namespace tessella::detail
