#pragma once

#include "tessella/solve/detail/operator/system.hpp"

namespace tessella::detail::solver {

struct Verdict {
  double imbalance = 0;
  double throughput = 0;
  double goal = 0;  ///< for the imbalance
  bool is_near_rounding = false;

  double residual() const { return imbalance == 0 ? 0 : imbalance / throughput; }
};

/// By the maximum principle, a cell's imbalance flows out through the fixed faces in parts that lie between 0 and 1. So
/// the sum of the imbalances bounds the error of each face's flux, and that sum over the weakest link bounds the error
/// of u for each cell on the way to a fixed face. A solve stops on those bounds, not on the size of the right side.
class StoppingRule {
 public:
  /// Collective, as `judge` is.
  explicit StoppingRule(const FiniteVolumes& volumes);

  Verdict judge(const System& system, const Balance& balance, double tolerance) const;

 private:
  double weakest_link_;
};

}  // namespace tessella::detail::solver
