#pragma once

#include <functional>
#include <vector>

#include "tessella/problem/detail/node.hpp"
#include "tessella/problem/detail/state.hpp"

namespace tessella::detail {

/// Runs `work`, and shows a mistake in the node's formula with a caret under it.
void with_caret(const Node& node, const std::function<void()>& work);
Syntax parse_node(const Node& node);
/// What a parameter, a loop variable or a result is in a formula.
Symbol scalar_symbol(const State& state, int scalar);

/// A formula of parameters, loop variables and results.
class ScalarFormula {
 public:
  ScalarFormula(const State& state, const Node& node);

  /// The loop variables and results that it uses.
  const std::vector<int>& scalars() const { return scalars_; }
  /// Whether they all have values.
  bool ready(const State& state) const;
  double operator()(const State& state) const;
  /// " (a = 1, b = 2)", or nothing.
  std::string values_text(const State& state) const;

 private:
  Graph graph_;
  int root_ = 0;
  std::vector<int> scalars_;
};

}  // namespace tessella::detail
