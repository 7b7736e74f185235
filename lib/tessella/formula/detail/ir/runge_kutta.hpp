#pragma once

#include <vector>

namespace tessella::detail {

/// With u the value before the time step and s the stages so far, the next stage is
/// u + the sum of `earlier[j]` (s[j] - u) + `rate` dt f, where f is the rate of the latest at `time` into the step.
/// The last is the new value. As differences, the stages keep a steady state to the last bit.
struct RungeKuttaStage {
  double time;
  std::vector<double> earlier;
  double rate;
};

/// Euler's method, the strong-stability-preserving ones of Shu and Osher (Journal of Computational Physics 77, 1988),
/// and the classical one. That takes its first three rates back out of the stages, so it needs no array for their sum.
inline std::vector<RungeKuttaStage> runge_kutta_stages(int order) {
  if (order == 1) return {{0, {}, 1}};
  if (order == 2) return {{0, {}, 1}, {1, {0.5}, 0.5}};
  if (order == 3) return {{0, {}, 1}, {1, {0.25}, 0.25}, {0.5, {0, 2.0 / 3}, 2.0 / 3}};
  return {{0, {}, 0.5}, {0.5, {0}, 0.5}, {0.5, {0, 0}, 1}, {1, {1.0 / 3, 2.0 / 3, 1.0 / 3}, 1.0 / 6}};
}

}  // namespace tessella::detail
