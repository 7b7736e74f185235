#include "tessella/formula/detail/ir/graph.hpp"

#include <algorithm>
#include <bit>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

/// Offsets and derivatives of expressions multiply a formula's nodes.
constexpr int most_nodes_after_moves = 100'000;

}  // namespace

int Graph::add(const GraphNode& node) {
  const Read& read = node.read;
  const auto [place, added] = known_.try_emplace({node.op,
                                                  node.operands,
                                                  std::bit_cast<std::uint64_t>(node.value),
                                                  node.number,
                                                  {read.field, read.offset[0], read.offset[1], read.offset[2]},
                                                  node.wide,
                                                  node.has_neighbours},
                                                 size());
  if (added) nodes_.push_back(node);
  return place->second;
}

int Graph::constant(double value) { return add({.value = value}); }
int Graph::scalar(int number) { return add({.op = Op::scalar, .number = number, .varies = Varies::by_call}); }
int Graph::index(int axis) { return add({.op = Op::index, .number = axis, .varies = Varies::by_position}); }
int Graph::random(int seed, const AxisRules& rules) {
  const int node = add({.op = Op::random, .operands = {seed, -1, -1}, .varies = Varies::by_position});
  add_nest({node, rules});
  return node;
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

int Graph::like(GraphNode original, const std::array<int, 3>& operands) {
  original.operands = operands;
  if (original.op != Op::random) original.varies = Varies::never;
  for (const int operand : operands) {
    if (operand >= 0) original.varies = std::max(original.varies, nodes_[operand].varies);
  }
  if (!original.uniform()) return add(original);
  return original.op == Op::narrow ? rounded(operands[0]) : apply(original.op, operands[0], operands[1], operands[2]);
}

int Graph::as_written(int node) {
  GraphNode plain = nodes_[node];
  plain.has_neighbours = false;
  return add(plain);
}

int Graph::add_nest(const Nest& nest) {
  const auto found = std::ranges::find_if(
      nests_, [&](const Nest& other) { return other.node == nest.node && other.rules == nest.rules; });
  if (found != nests_.end()) return static_cast<int>(found - nests_.begin());
  nests_.push_back(nest);
  return static_cast<int>(nests_.size()) - 1;
}

int Graph::moved(int nest, const Index3& offset) {
  const int base = nests_[nest].node;
  const Op op = nodes_[base].op;
  const bool has_rules = nests_[nest].has_rules();
  // Random numbers cannot be drawn for another cell, so they are always stored.
  const int value = op == Op::random && has_rules ? base : shifted(base, offset);
  if (!has_rules && (nodes_[base].uniform() || op == Op::read || op == Op::moved)) return value;
  const GraphNode inner = nodes_[value];
  return add({.op = Op::moved,
              .operands = {value, -1, -1},
              .number = nest,
              .read = {0, offset},
              .wide = inner.wide,
              .varies = std::max(inner.varies, Varies::by_position),
              .has_neighbours = offset != Index3{} || nodes_[base].has_neighbours,
              .has_integers = inner.has_integers});
}

int Graph::shifted(int node, const Index3& offset) {
  GraphNode at = nodes_[node];
  if (at.uniform() || offset == Index3{}) return node;
  const std::array<Index, 4> key{node, offset[0], offset[1], offset[2]};
  if (const auto found = shifted_.find(key); found != shifted_.end()) return found->second;
  if (size() > most_nodes_after_moves)
    fail("its offsets and derivatives expand this formula to more than ", most_nodes_after_moves,
         " operations; store a part of it in a field");
  const auto make = [&] {
    if (at.op == Op::moved) return moved(at.number, at.read.offset + offset);
    if (at.op == Op::source) return shifted(at.operands[0], offset);
    if (at.op == Op::index)
      return offset[at.number] == 0 ? node : apply(Op::add, node, constant(static_cast<double>(offset[at.number])));
    if (at.op == Op::read) {
      at.read.offset = at.read.offset + offset;
      at.has_neighbours = at.read.offset != Index3{};
      return add(at);
    }
    if (at.op == Op::random) {
      const auto own = std::ranges::find_if(nests_, [&](const Nest& nest) { return nest.node == node; });
      return moved(static_cast<int>(own - nests_.begin()), offset);
    }
    std::array<int, 3> operands = at.operands;
    for (int& operand : operands) operand = operand < 0 ? operand : shifted(operand, offset);
    return like(at, operands);
  };
  const int result = make();
  return shifted_[key] = result;
}

int Graph::held(int node, bool has_neighbours) {
  const GraphNode inner = nodes_[node];
  if (inner.uniform() || inner.op == Op::read) return node;
  return like(
      {.op = Op::held, .wide = inner.wide, .has_neighbours = has_neighbours, .has_integers = inner.has_integers},
      {node, -1, -1});
}

int Graph::ghost(int read, int corrected) {
  return like({.op = Op::ghost, .wide = nodes_[read].wide, .has_neighbours = true}, {read, corrected, -1});
}

int Graph::source(int value, int axis, const std::array<int, 2>& indices) {
  return like({.op = Op::source, .number = axis, .wide = nodes_[value].wide}, {value, indices[0], indices[1]});
}

int Graph::with_indices(int node, const std::array<int, 3>& indices) {
  const std::vector<bool> inside = needed({&node, 1});
  std::vector<int> copies(node + 1);
  for (int id = 0; id <= node; ++id) {
    if (!inside[id]) continue;
    const GraphNode at = nodes_[id];
    std::array<int, 3> operands = at.operands;
    for (int& operand : operands) operand = operand < 0 ? operand : copies[operand];
    if (at.uniform() || at.op == Op::index) {
      copies[id] = at.uniform() ? id : indices[at.number];
    } else {
      copies[id] = at.op == Op::moved || at.op == Op::source ? operands[0] : like(at, operands);
    }
  }
  return copies[node];
}

std::vector<bool> Graph::needed(std::span<const int> roots, const std::function<bool(int)>& ends) const {
  std::vector<bool> inside(std::ranges::max(roots) + 1);
  for (const int root : roots) inside[root] = true;
  for (std::size_t at = inside.size(); at-- > 0;) {
    if (!inside[at] || (ends && ends(static_cast<int>(at)))) continue;
    for (const int operand : nodes_[at].operands) {
      if (operand >= 0) inside[operand] = true;
    }
  }
  return inside;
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
  if (at.op == Op::moved || at.op == Op::source) return values[at.operands[0]];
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
  return nodes_[node].op == Op::constant ? nodes_[node].value : values_in(node, std::array{Index3{}}, scalars)[0];
}

std::vector<double> Graph::values_in(int node, std::span<const Index3> cells, const ScalarValues& scalars) const {
  const std::vector<bool> inside = needed({&node, 1});
  std::vector<double> values(node + 1), results;
  std::vector<int> varying;
  for (int at = 0; at <= node; ++at) {
    if (inside[at] && nodes_[at].uniform()) values[at] = compute(at, scalars, values);
    if (inside[at] && !nodes_[at].uniform()) varying.push_back(at);
  }
  results.reserve(cells.size());
  for (const Index3& cell : cells) {
    for (const int at : varying) {
      const GraphNode& part = nodes_[at];
      values[at] = part.op == Op::index ? static_cast<double>(cell[part.number]) : compute(at, scalars, values);
    }
    results.push_back(values[node]);
  }
  return results;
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
