#pragma once

#include "tessella/formula/detail/analysis/linear_rule.hpp"

// How a pass of linear updates amplifies each wave (Strikwerda, Finite Difference Schemes and Partial Differential
// Equations, chapter 2).
namespace tessella::detail {

/// What one step of a pass does. A field that it writes without a rule takes no part, nor do those that follow from it.
struct LinearStep {
  std::vector<int> writes;
  std::vector<LinearRule> rules;
};

/// Factors of growth in one pass. Each but `constant` is 0 unless it is above 1, and above a constant field's.
struct Growth {
  double constant = 0;
  /// Of waves that would not grow in many shorter steps, since their factor's real part is at most 1.
  double spurious = 0;
  bool alternates = false;  ///< whether one of those turns by more than a right angle in a pass
  /// Of the other waves, if the fastest is the shortest that the grid holds, as in diffusion backwards in time.
  double shortest = 0;
};

/// A wave's phase steps by a multiple of pi / `phase_steps` from cell to cell.
inline constexpr Index phase_steps = 8;
/// The largest such multiple on that axis. Only one of a few cells lacks the shortest wave.
Index shortest_wave_on(const AxisEdges& axis);

class VonNeumann {
 public:
  /// With an `order`, the pass is Euler's step, and stands for that of a Runge-Kutta method with as many stages.
  VonNeumann(std::vector<LinearStep> pass, const Index3& shortest, int order = 0);

  /// The rules that take part and read neighbours, with the numbers of their steps. Without any, no wave grows.
  /// A Runge-Kutta step can be too long for any rule, so there all count.
  const std::vector<std::pair<std::size_t, LinearRule>>& stencils() const { return stencils_; }
  /// With the leading factors in the rules of the `scaled` fields multiplied by `scale`.
  Growth growth(const std::vector<int>& scaled = {}, double scale = 1) const;

 private:
  std::vector<LinearStep> pass_;  ///< of only the rules and terms that take part
  std::vector<int> fields_;
  std::vector<std::pair<std::size_t, LinearRule>> stencils_;
  Box3 waves_ = no_reach;
  int order_;
};

}  // namespace tessella::detail
