#pragma once

#include "tessella/solve/detail/system.hpp"

namespace tessella::detail {

/// Solves an assembled system, and returns the iterations and the residual. Throws if it does not converge.
SolveResult conjugate_gradients(const Space& space, const System& system, double tolerance, Index max_iterations);

}  // namespace tessella::detail
