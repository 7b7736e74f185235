#include "tessella/formula/detail/ir/graph.hpp"

#include <algorithm>
#include <bit>

namespace tessella::detail {

int Graph::add(const GraphNode& node) {
  const Read& read = node.read;
  const auto [place, added] = known_.try_emplace({node.op,
                                                  node.operands,
                                                  std::bit_cast<std::uint64_t>(node.value),
                                                  node.number,
                                                  {read.field, read.offset[0], read.offset[1], read.offset[2]},
                                                  node.wide},
                                                 size());
  if (added) nodes_.push_back(node);
  return place->second;
}

int Graph::constant(double value) { return add({.value = value}); }
int Graph::scalar(int number) { return add({.op = Op::scalar, .number = number, .varies = Varies::by_call}); }
int Graph::index(int axis) { return add({.op = Op::index, .number = axis, .varies = Varies::by_position}); }
int Graph::random(int seed) {
  return add({.op = Op::random, .operands = {seed, -1, -1}, .varies = Varies::by_position});
}

int Graph::read(const Read& read, Type stored) {
  return add({.op = Op::read,
              .read = read,
              .wide = read.wide,
              .varies = Varies::by_field,
              .has_neighbours = read.offset != Index3{},
              .has_integers = !is_float(stored)});
}

int Graph::narrowed(int node) {
  if (!nodes_[node].wide || nodes_[node].uniform()) return node;  // uniforms are rounded where they are used
  return add({.op = Op::narrow, .operands = {node, -1, -1}, .wide = false, .varies = nodes_[node].varies});
}

int Graph::rounded(int node) {
  if (nodes_[node].op == Op::constant) return constant(static_cast<float>(nodes_[node].value));
  return add({.op = Op::narrow, .operands = {node, -1, -1}, .varies = nodes_[node].varies});
}

int Graph::apply(Op op, int a, int b, int c) {
  if (op == Op::power && !nodes_[a].uniform()) {
    if (is_constant(b, 2)) return apply(Op::multiply, a, a);
    if (is_constant(b, 3)) return apply(Op::multiply, apply(Op::multiply, a, a), a);
    if (is_constant(b, 4)) return apply(Op::multiply, apply(Op::multiply, a, a), apply(Op::multiply, a, a));
  }
  if ((op == Op::multiply || op == Op::divide) && is_constant(b, 1)) return a;
  if (op == Op::multiply && is_constant(a, 1)) return b;

  GraphNode node{.op = op, .operands = {a, b, c}};
  for (const int operand : node.operands) {
    if (operand < 0) continue;
    node.varies = std::max(node.varies, nodes_[operand].varies);
    node.wide &= nodes_[operand].wide;
    node.has_neighbours |= nodes_[operand].has_neighbours;
    node.has_integers |= nodes_[operand].has_integers;
  }
  if (node.varies == Varies::never) {
    const auto value = [&](int operand) { return operand < 0 ? 0 : nodes_[operand].value; };
    return constant(apply_op(op, value(a), value(b), value(c)));
  }
  for (int& operand : node.operands) {
    if (operand >= 0 && !node.wide) operand = narrowed(operand);
  }
  return add(node);
}

std::vector<Read> Graph::reads(int field) const {
  std::vector<Read> found;
  for (const GraphNode& node : nodes_) {
    if (node.op == Op::read && (field < 0 || node.read.field == field)) found.push_back(node.read);
  }
  return found;
}

double Graph::compute(int node, const ScalarValues& scalars, const std::vector<double>& values) const {
  const GraphNode& at = nodes_[node];
  if (at.op == Op::constant) return at.value;
  if (at.op == Op::scalar) return scalars(at.number);
  if (at.op == Op::narrow) return static_cast<float>(values[at.operands[0]]);
  const auto operand = [&](int i) { return at.operands[i] < 0 ? 0 : values[at.operands[i]]; };
  return apply_op(at.op, operand(0), operand(1), operand(2));
}

void Graph::evaluate(const ScalarValues& scalars, std::vector<double>& values) const {
  values.resize(nodes_.size());
  for (int node = 0; node < size(); ++node) {
    if (nodes_[node].uniform()) values[node] = compute(node, scalars, values);
  }
}

double Graph::value_of(int node, const ScalarValues& scalars) const {
  if (nodes_[node].op == Op::constant) return nodes_[node].value;
  std::vector<bool> needed(node + 1);
  needed[node] = true;
  for (int at = node; at >= 0; --at) {
    for (const int operand : nodes_[at].operands) {
      if (needed[at] && operand >= 0) needed[operand] = true;
    }
  }
  std::vector<double> values(node + 1);
  for (int at = 0; at <= node; ++at) {
    if (needed[at]) values[at] = compute(at, scalars, values);
  }
  return values[node];
}

int size_of_terms(Graph& graph, int root) {
  std::vector<int> sizes(root + 1, -1);
  const auto size = [&](const auto& self, int node) -> int {
    if (sizes[node] >= 0) return sizes[node];
    const Op op = graph[node].op;
    const auto [a, b, c] = graph[node].operands;
    if (op == Op::add || op == Op::subtract || op == Op::multiply || op == Op::divide) {
      const int left = self(self, a);
      const int right = op == Op::divide ? graph.apply(Op::abs, b) : self(self, b);
      return sizes[node] = graph.apply(op == Op::subtract ? Op::add : op, left, right);
    }
    if (op != Op::where) return sizes[node] = op == Op::negate ? self(self, a) : graph.apply(Op::abs, node);
    const int first = self(self, b);
    return sizes[node] = graph.apply(op, a, first, self(self, c));
  };
  return size(size, root);
}

}  // namespace tessella::detail
