#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "tessella/formula/detail/ir/ops.hpp"
#include "tessella/stencil/detail/linear/grid_kernel.hpp"

namespace tessella::detail {

/// What a value varies with. Only the last is computed in the formula's own precision; the others are float64.
enum class Varies : std::uint8_t { never, by_call, by_position, by_field };

struct GraphNode {
  Op op = Op::constant;
  std::array<int, 3> operands{-1, -1, -1};
  double value = 0;  ///< of a constant
  int number = 0;    ///< of a scalar or a nest, or the axis of an index or a source
  Read read{};       ///< of a nest, only its offset
  bool wide = true;
  Varies varies = Varies::never;
  bool has_neighbours = false;
  bool has_integers = false;  ///< whether it reads a field that is not floating-point

  bool uniform() const { return varies <= Varies::by_call; }
};

/// Whether each cell beyond the face is a copy of one inside.
inline bool copies_cells(const FaceRule& face) { return face.rule <= Rule::periodic; }

/// The rules on some axes.
using AxisRules = std::array<std::optional<std::array<FaceRule, 2>>, 3>;

/// An expression whose values in other cells are read, as `c^3` is in laplacian(c^3).
struct Nest {
  int node;
  /// Beyond a face without a rule, each field inside follows its own.
  AxisRules rules{};
  std::string name{};  ///< of its definition

  bool has_rules() const { return rules != AxisRules{}; }
};

using ScalarValues = std::function<double(int)>;

/// The one representation of formulas: constants are folded, and equal parts are one node. Operands come first.
class Graph {
 public:
  int constant(double value);
  int scalar(int number);
  int index(int axis);
  /// Other cells find them under these rules.
  int random(int seed, const AxisRules& rules);
  int read(const Read& read, Type stored);
  /// A pure operation. It is computed in float32 if an operand is.
  int apply(Op op, int a, int b = -1, int c = -1);
  int narrowed(int node);
  /// A uniform node's value as float32 holds it, for use in float64.
  int rounded(int node);

  /// The same operation on other operands. It is gathered into sums as the original is, and so rounds alike.
  int like(GraphNode original, const std::array<int, 3>& operands);
  /// The same node, to be computed as one operation and not as a weighted sum.
  int as_written(int node);

  int add_nest(const Nest& nest);
  const std::vector<Nest>& nests() const { return nests_; }
  /// A nest's value at that offset. Each field inside is read so much further on, and positions move too.
  int moved(int nest, const Index3& offset);
  /// What a moved node becomes in a kernel's graph, which has no nests.
  int held(int node, bool has_neighbours);
  /// A read, which is `corrected` where it falls beyond a face whose value varies.
  int ghost(int read, int corrected);
  /// A value that is 0 but at those uniform indices on that axis.
  int source(int value, int axis, const std::array<int, 2>& indices);
  /// A node that reads no field, with other nodes in place of the cell's indices.
  int with_indices(int node, const std::array<int, 3>& indices);

  const GraphNode& operator[](int node) const { return nodes_[node]; }
  int size() const { return static_cast<int>(nodes_.size()); }
  bool is_constant(int node, double value) const {
    return nodes_[node].op == Op::constant && nodes_[node].value == value;
  }

  bool has_scalars() const { return std::ranges::count(nodes_, Op::scalar, &GraphNode::op) > 0; }
  /// Of one field, or with -1 of all.
  std::vector<Read> reads(int field = -1) const;

  /// For each node, whether the roots depend on it. They do not through one that `ends`.
  std::vector<bool> needed(std::span<const int> roots, const std::function<bool(int)>& ends = {}) const;

  /// Sets `values[node]` for every uniform node.
  void evaluate(const ScalarValues& scalars, std::vector<double>& values) const;
  /// For a uniform node. Asks only for the scalars that it depends on.
  double value_of(int node, const ScalarValues& scalars) const;
  /// The same in each of these cells, for a node that reads no field and draws no random number.
  std::vector<double> values_in(int node, std::span<const Index3> cells, const ScalarValues& scalars) const;

 private:
  int add(const GraphNode& node);
  int shifted(int node, const Index3& offset);
  double compute(int node, const ScalarValues& scalars, const std::vector<double>& values) const;

  std::vector<GraphNode> nodes_;
  std::map<std::tuple<Op, std::array<int, 3>, std::uint64_t, int, std::array<Index, 4>, bool, bool>, int> known_;
  std::vector<Nest> nests_;
  std::map<std::array<Index, 4>, int> shifted_;  ///< by node and offset
};

/// The same formula with no cancellation in its sums. Its rounding errors are in proportion to that (Higham, Accuracy
/// and Stability of Numerical Algorithms, section 3.1).
int size_of_terms(Graph& graph, int root);

}  // namespace tessella::detail
