#pragma once

#include "tessella/solve/detail/operator/system.hpp"

namespace tessella::detail::solver {

/// The step a z + b p, and its energy, step·A step.
struct Step {
  double a = 0, b = 0, energy = 0;
};

/// The step that leaves the least error in the norm of A. `p_ap` is 0 if there is no direction p.
inline Step best_step(const Products& products, double p_ap) {
  const auto [z_az, p_az, z_r, p_r] = products;
  if (!(z_az > 0)) return {};
  Step step{z_r / z_az};
  // Of z, this much is conjugate to p.
  if (const double along = p_ap > 0 ? p_az / p_ap : 0; p_ap > 0 && z_az - along * p_az > 1e-12 * z_az) {
    step.a = (z_r - along * p_r) / (z_az - along * p_az);
    step.b = p_r / p_ap - along * step.a;
  }
  step.energy = step.a * z_r + step.b * p_r;
  return step;
}

}  // namespace tessella::detail::solver
