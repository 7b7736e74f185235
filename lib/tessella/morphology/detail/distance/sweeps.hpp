#pragma once

#include "tessella/core/detail/grid/edges.hpp"
#include "tessella/morphology/detail/distance/envelope.hpp"

namespace tessella::detail {

struct Sweep {
  int axis;  ///< logical
  EnvelopeRule rule;
  /// Periodic and constant faces add cells to each line. The others only copy cells that are nearer than their copies.
  std::array<FaceRule, 2> faces{};
};

/// Envelope passes one after the other, with values of type `real` between them. The job may be on blocks.
OperationPtr plan_sweeps(const Job& job, Type real, const std::vector<Sweep>& sweeps, const std::string& name);

}  // namespace tessella::detail
