#pragma once

#include "tessella/formula/detail/ir/graph.hpp"
#include "tessella/formula/detail/ir/grid.hpp"

// Which nests a kernel expands, and which it reads from an array that another kernel has stored.
namespace tessella::detail {

/// An array that a kernel reads: a field, or a stored node.
struct GraphInput {
  int field = -1;  ///< its number in the whole graph
  int node = -1;
  Type type = Type::float64;
  FaceRules rules{};  ///< `ignore` on a face that has none

  friend bool operator==(const GraphInput&, const GraphInput&) = default;
};

/// What one kernel computes. It has no nests, and only the nodes and inputs that it needs.
struct KernelGraph {
  Graph graph;
  std::vector<int> roots;
  std::vector<GraphInput> inputs;
};

enum class Storing {
  if_it_pays,  ///< or if it must be
  if_bounded   ///< each nest with a boundary, and no other: for the analysis of faces
};

struct Extraction {
  const Graph& whole;
  const std::vector<GraphInput>& fields;
  const Grid& grid;
  Storing storing;
  /// If set, its node takes the place of each read.
  std::function<int(Graph&, int read, const GraphInput&)> on_read{};
  int cost_of_storing = 0;  ///< writing a cell and reading it again, in additions

  /// A nest must be stored if it has a boundary that its fields' cells cannot stand for. Any other is stored only if
  /// one rule on each face gives the values that expanding it would.
  KernelGraph of(const std::vector<int>& roots) const;
};

}  // namespace tessella::detail
