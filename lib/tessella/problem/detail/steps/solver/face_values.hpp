#pragma once

#include "tessella/problem/detail/planning/planner.hpp"
#include "tessella/solve/detail/diffusion.hpp"

namespace tessella::detail {

/// The faces of a solve whose values are formulas. The host computes them for this rank's cells.
class SolverFaces {
 public:
  SolverFaces(Planner& planner, const FaceRules& rules, const Grid& grid);

  /// Gives the load the values of this moment, which last until the next call. Throws for one that is not finite.
  void set(const StepArguments& call, Load& load);

 private:
  struct Face {
    int number;
    int node;
    Array cells;  ///< one for each of this rank's beside the face
    Buffer memory{};
  };

  Graph graph_;
  std::vector<Face> faces_;
};

}  // namespace tessella::detail
