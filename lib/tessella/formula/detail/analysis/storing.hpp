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

/// Takes the graphs of kernels out of that of some formulas.
class Extraction {
 public:
  /// Its node takes the place of each read.
  using OnRead = std::function<int(Graph&, int read, const GraphInput&)>;

  Extraction(const Graph& given_whole, const std::vector<GraphInput>& given_fields, const Grid& given_grid)
      : whole(given_whole), fields(given_fields), grid(given_grid) {}

  /// A nest must be stored if it has a boundary that its fields' cells cannot stand for. Any other is stored if that
  /// saves more than `cost_of_storing` additions, and one rule on each face gives the values that expanding it would.
  KernelGraph for_kernel(const std::vector<int>& roots, int cost_of_storing, const OnRead& on_read);
  /// For the analysis of faces: each nest with a boundary is an input, and no other.
  const KernelGraph& for_analysis(int root);

  const Graph& whole;
  const std::vector<GraphInput>& fields;
  const Grid& grid;

 private:
  std::map<int, KernelGraph> analysed_;
};

}  // namespace tessella::detail
