#pragma once

#include "tessella/problem/detail/planning/state.hpp"

namespace tessella::detail {

/// What a parameter, a loop variable or a result is in a formula.
Symbol scalar_symbol(const State& state, int scalar);

/// A formula of parameters, loop variables and results, with its names looked up.
class ScalarFormula {
 public:
  /// With the problem's `grid`, it may also use hx, nx and their like.
  ScalarFormula(const State& state, const Formula& formula, const Keys* grid = nullptr);

  /// The loop variables and results that it uses.
  const std::vector<int>& scalars() const { return scalars_; }
  /// Throws if it uses a result, as a number that decides a shape or a reach may not.
  void require_fixed(const State& state) const;
  /// Whether they all have values.
  bool ready(const State& state) const;
  /// A bare name or number keeps all 64 bits.
  long double operator()(const State& state) const;
  /// Its value before the run, if the estimates of results give one.
  std::optional<double> estimate(const State& state) const;
  /// " (a = 1, b = 2)", or nothing.
  std::string values_text(const State& state) const;

 private:
  const Formula* formula_;
  int bare_ = -1;
  Graph graph_;
  int root_ = 0;
  std::vector<int> scalars_;
  mutable std::vector<double> values_;
};

/// Its value, if the parameters and the problem's `grid` decide that.
std::optional<double> initial_value(const State& initial, const Formula& formula, const Keys& grid);

/// Before the run: a scalar's value or estimate, or else NaN.
double foreseen_value(const State& state, int scalar);

}  // namespace tessella::detail
