#pragma once

#include "tessella/regions/detail/cells.hpp"

namespace tessella::detail {

/// Disjoint sets that many threads change at once, without locks (Jaiganesh and Burtscher, "A high-performance
/// connected components implementation for GPUs", 2018). A root is only ever hung under a lesser one, so no cycle can
/// form, and a set's root is its least node in whatever order the threads run.
template <class Node>
struct UnionFind {
  /// A root is its own parent. `find` also serves any other forest.
  Line<Node> parents;

  KOKKOS_FORCEINLINE_FUNCTION void make_set(Node node) const { parents(node) = node; }

  /// Halves the path as it goes, and a race only shortens it less. Beside a `unite` it may end at a former root.
  KOKKOS_FORCEINLINE_FUNCTION Node find(Node node) const {
    for (Node parent = ancestor(node); parent != node; parent = ancestor(node)) {
      const Node above = ancestor(parent);
      if (above == parent) return parent;
      static_cast<volatile Node&>(parents(node)) = above;
      node = above;
    }
    return node;
  }

  KOKKOS_FORCEINLINE_FUNCTION void unite(Node a, Node b) const {
    for (a = find(a), b = find(b); a != b;) {
      const Node high = greater(a, b);
      b = lesser(a, b);
      const Node parent = Kokkos::atomic_compare_exchange(&parents(high), high, b);
      if (parent == high) return;
      a = find(parent);
    }
  }

  /// Makes the root the node's parent. No `find` or `unite` may run beside it, as they write other nodes' parents.
  KOKKOS_FORCEINLINE_FUNCTION void flatten(Node node) const {
    volatile Node* const shared = parents.data();
    for (Node parent = shared[node], above = shared[parent]; above != parent; above = shared[parent])
      shared[node] = parent = above;
  }

 private:
  /// The parent, or a former one. A GPU's threads would queue for the root of a large set if they passed their cache.
  KOKKOS_FORCEINLINE_FUNCTION Node ancestor(Node node) const {
#ifdef __CUDA_ARCH__
    return __ldca(&parents(node));
#else
    return static_cast<volatile Node&>(parents(node));
#endif
  }
};

}  // namespace tessella::detail
