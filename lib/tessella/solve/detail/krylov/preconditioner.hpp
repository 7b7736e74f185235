#pragma once

#include "tessella/solve/detail/operator/finite_volumes.hpp"

namespace tessella::detail::solver {

/// Solves A z = r roughly. It need not be linear, nor the same from call to call.
class Preconditioner {
 public:
  virtual ~Preconditioner() = default;

  /// Collective. The correction is 0 in all that is fixed, and its ghosts are filled.
  virtual void apply(const Vector& residual, const Vector& correction) const = 0;
  /// The iterations that may pass without halving the imbalance, before a solve is given up.
  virtual Index patience() const = 0;
};

// Both keep a reference to the volumes.
std::unique_ptr<Preconditioner> make_jacobi(const FiniteVolumes& volumes);
std::unique_ptr<Preconditioner> make_multigrid(const FiniteVolumes& volumes);

}  // namespace tessella::detail::solver
