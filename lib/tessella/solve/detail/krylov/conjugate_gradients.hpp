#pragma once

#include "tessella/solve/detail/krylov/preconditioner.hpp"
#include "tessella/solve/detail/krylov/stopping.hpp"

namespace tessella::detail::solver {

/// All are 0 in the nodes that are fixed.
struct KrylovVectors {
  Vector residual, correction, direction;
};

/// Brings the system's solution within the tolerance, or throws. Collective. The result has no fluxes.
SolveResult conjugate_gradients(const System& system, const Preconditioner& preconditioner, const StoppingRule& rule,
                                const Load& load, const KrylovVectors& vectors);

}  // namespace tessella::detail::solver
