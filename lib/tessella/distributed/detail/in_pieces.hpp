#pragma once

#include "tessella/core/detail/exec/operation.hpp"
#include "tessella/core/detail/grid/edges.hpp"
#include "tessella/distributed/detail/distribution.hpp"

namespace tessella::detail {

/// An operation whose cells read no farther than `width`.
struct Local {
  Index3 width;
  FaceRules rules;
  /// Plans it for a grid with these faces, of which the job's output is a part.
  std::function<OperationPtr(const Job&, const FaceRules&)> plan;
  Index3 corner{};  ///< the input's cell at which the output's grid begins
};

/// The operation on a rank's subdomains, which `job` has. Each piece with its halo is planned as a small grid of its
/// own: no computed cell reads as far as the faces where that was cut, so the kernels need know nothing of ranks.
OperationPtr plan_in_pieces(const Job& job, const Distribution& in, const Split& out, const Local& local);

}  // namespace tessella::detail
