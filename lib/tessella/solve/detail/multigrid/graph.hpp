#pragma once

#include "tessella/solve/detail/lists/algebra.hpp"
#include "tessella/solve/detail/lists/node_halo.hpp"
#include "tessella/solve/detail/operator/finite_volumes.hpp"

// Coarsening by aggregation: a coarse node is a few fine ones that share one correction, and its links are the sums of
// theirs (Napov and Notay, "An algebraic multigrid method with guaranteed convergence rate", 2012).
namespace tessella::detail::solver {

/// A coarse level's equations: (leak + the sum of a row's links) x - links x = b. No diagonal is stored, so no sum
/// cancels, and single precision is enough for the links, down to 1e-38 of the strongest.
struct Graph {
  SparseMatrix links;  ///< its columns go on into the ghosts
  Vector leaks;        ///< to all that has no correction
  /// The Morton code of a cell of each node. Pairs that lie close on that curve keep a regular grid regular.
  List<std::uint64_t> keys;
  NodeHalo halo;

  Node size() const { return links.height(); }
};

/// The nodes of each aggregate, ascending.
struct Members {
  List<Node> starts, nodes;
};

struct Coarsening {
  List<Node> aggregates;  ///< for each fine node and ghost, its coarse one or `no_group`
  Graph coarse;
};

/// How much worse than the smoother two aggregates would be as one: their reduced mass over the link between them. A
/// mass is the sum of the nodes' links, as the smoother sees them. Two cubes in a uniform grid give 3.
TESSELLA_INLINE float merge_cost(float mass, float other_mass, float link) {
  return 1 / (link / mass + link / other_mass);
}

/// Aggregates that cost more are not made, unless coarsening stalls.
inline constexpr float usual_most_cost = 6;

// These are collective. No aggregate crosses from one rank to another.

/// Aggregates the unknowns in small blocks of cells, and splits each where its links are weak.
Coarsening coarsen_blocks(const FiniteVolumes& volumes);
/// Joins pairs, and then pairs of those, at a `merge_cost` of at most `most_cost`.
Coarsening coarsen_pairs(const Resources& resources, const Graph& fine, float most_cost);

/// Of the first `fine` nodes.
Members members_of(const Resources& resources, const List<Node>& aggregates, Node fine, Node coarse);
/// The Galerkin product. It numbers the ghosts' aggregates.
Graph coarse_graph(const Resources& resources, const Graph& fine, const List<Node>& aggregates, const Members& members);

}  // namespace tessella::detail::solver
