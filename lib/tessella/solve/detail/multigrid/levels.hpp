#pragma once

#include "tessella/solve/detail/multigrid/graph.hpp"

namespace tessella::detail::solver {

/// Solves a graph's equations, exactly or roughly.
class Level {
 public:
  virtual ~Level() = default;

  /// Collective. It may overwrite `right`. The solution has room for the ghosts, which are left as they may be.
  virtual void solve(const Vector& right, const Vector& solution) const = 0;
};

/// A level, with the vectors through which the next finer one uses it.
struct Coarser {
  std::unique_ptr<Level> level;  ///< null if it has no nodes
  Vector right, solution;

  /// Solves, and adds `factor` times each aggregate's value to the first `count` nodes of `fine`. Collective.
  void correct(const Resources& resources, const List<Node>& aggregates, double factor, const Vector& fine,
               Node count) const;
};

/// What a level passes on to the next, while they are made.
struct Descent {
  double finer_size;        ///< on all ranks
  double accelerated_size;  ///< of the last level that takes two steps
  float most_cost = usual_most_cost;
};

// These are collective.

/// The kind of level that suits the graph, and all below it.
Coarser make_coarser(const Resources& resources, const Graph& graph, Descent descent);

/// Smooths, and corrects from a coarser level. If `is_accelerated`, it does so twice. It overwrites the graph's leaks.
std::unique_ptr<Level> make_cycle(const Resources& resources, const Graph& graph, const Descent& descent,
                                  bool is_accelerated);
/// Each rank takes the whole graph to that space, and goes on alone.
std::unique_ptr<Level> make_replica(const Resources& resources, const Graph& graph, const Space& space,
                                    const Descent& descent);
/// For a small graph without ghosts, on the host.
std::unique_ptr<Level> make_elimination(const Resources& resources, const Graph& graph);

}  // namespace tessella::detail::solver
