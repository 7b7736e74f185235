#pragma once

#include <array>
#include <functional>
#include <map>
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
  int number = 0;    ///< of a scalar, or an index's axis
  Read read{};
  bool wide = true;
  Varies varies = Varies::never;
  bool has_neighbours = false;
  bool has_integers = false;  ///< whether it reads a field that is not floating-point

  bool uniform() const { return varies <= Varies::by_call; }
};

using ScalarValues = std::function<double(int)>;

/// The one representation of formulas: constants are folded, and equal parts are one node. Operands come first.
class Graph {
 public:
  int constant(double value);
  int scalar(int number);
  int index(int axis);
  int random(int seed);
  int read(const Read& read, Type stored);
  /// A pure operation. It is computed in float32 if an operand is.
  int apply(Op op, int a, int b = -1, int c = -1);
  int narrowed(int node);
  /// A uniform node's value as float32 holds it, for use in float64.
  int rounded(int node);

  const GraphNode& operator[](int node) const { return nodes_[node]; }
  int size() const { return static_cast<int>(nodes_.size()); }
  bool is_constant(int node, double value) const {
    return nodes_[node].op == Op::constant && nodes_[node].value == value;
  }

  /// Of one field, or with -1 of all.
  std::vector<Read> reads(int field = -1) const;

  /// Sets `values[node]` for every uniform node.
  void evaluate(const ScalarValues& scalars, std::vector<double>& values) const;
  /// For a uniform node. Asks only for the scalars that it depends on.
  double value_of(int node, const ScalarValues& scalars) const;

 private:
  int add(const GraphNode& node);
  double compute(int node, const ScalarValues& scalars, const std::vector<double>& values) const;

  std::vector<GraphNode> nodes_;
  std::map<std::tuple<Op, std::array<int, 3>, std::uint64_t, int, std::array<Index, 4>, bool>, int> known_;
};

/// The same formula with no cancellation in its sums. Its rounding errors are in proportion to that (Higham, Accuracy
/// and Stability of Numerical Algorithms, section 3.1).
int size_of_terms(Graph& graph, int root);

}  // namespace tessella::detail
