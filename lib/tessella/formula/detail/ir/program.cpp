#include "tessella/formula/detail/ir/program.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

using Kind = Operand::Kind;

struct Term {
  int weight;
  int node;
};

/// For each node, whether it is a long sum that is used several times. That is computed once, and not as a part of
/// each.
std::vector<bool> shared_sums(const Graph& graph, const std::vector<Root>& roots) {
  constexpr int fewest_terms = 4;
  std::vector<int> users(graph.size()), terms(graph.size());
  for (const Root& root : roots) ++users[root.node];
  for (int id = graph.size() - 1; id >= 0; --id) {
    for (const int operand : graph[id].operands) {
      if (operand >= 0 && users[id] > 0) ++users[operand];
    }
  }
  std::vector<bool> shared(graph.size());
  for (int id = 0; id < graph.size(); ++id) {
    const GraphNode& node = graph[id];
    if (node.uniform()) continue;
    const auto [a, b, unused] = node.operands;
    const bool scales =
        (node.op == Op::multiply || node.op == Op::divide) && (graph[a].uniform() || graph[b].uniform());
    const bool adds = node.op == Op::add || node.op == Op::subtract;
    terms[id] = adds || scales ? terms[a] + terms[b] : (node.op == Op::negate ? terms[a] : 1);
    shared[id] = users[id] > 1 && terms[id] >= fewest_terms;
    if (shared[id]) terms[id] = 1;
  }
  return shared;
}

/// Takes a node apart into the terms of a WeightedSum.
class SumCollector {
 public:
  SumCollector(Graph& graph, int root, const std::vector<bool>& shared)
      : scale(graph.constant(1)), constant(graph.constant(0)), graph_(graph), root_(root), shared_(shared) {
    collect(root, scale, outer);
  }

  std::vector<Term> inner, outer;
  int scale, constant;

 private:
  /// Terms that are not reads each hold a register until the sum is taken.
  static constexpr int most_computed_terms = 32;

  bool is_unit(int weight) const { return graph_.is_constant(weight, 1) || graph_.is_constant(weight, -1); }

  void collect(int id, int weight, std::vector<Term>& terms) {
    const GraphNode node = graph_[id];
    const auto [a, b, unused] = node.operands;
    if (node.uniform() && &terms == &outer) {
      constant = graph_.apply(Op::add, constant, graph_.apply(Op::multiply, weight, id));
    } else if (node.uniform()) {
      collect(id, graph_.apply(Op::multiply, scale, weight), outer);
    } else if (id != root_ && shared_[id]) {
      ++computed_;
      terms.push_back({weight, id});
    } else if (node.op == Op::negate) {
      collect(a, graph_.apply(Op::negate, weight), terms);
    } else if (node.op == Op::multiply && (graph_[a].uniform() || graph_[b].uniform())) {
      collect(graph_[a].uniform() ? b : a, graph_.apply(Op::multiply, weight, graph_[a].uniform() ? a : b), terms);
    } else if (node.op == Op::divide && graph_[b].uniform() && node.has_neighbours && !node.has_integers) {
      collect(a, graph_.apply(Op::divide, weight, b), terms);  // a mean of integers must stay exact
    } else if ((node.op == Op::add || node.op == Op::subtract) && (node.has_neighbours || is_unit(weight))) {
      collect_sum(id, weight, terms);
    } else {
      computed_ += node.op == Op::read || node.op == Op::ghost ? 0 : 1;
      terms.push_back({weight, id});
    }
  }

  void collect_sum(int id, int weight, std::vector<Term>& terms) {
    if (!is_unit(weight) && !scaled_) {
      scaled_ = true;
      scale = weight;
      return collect_sum(id, graph_.constant(1), inner);
    }
    // The right operand first, so that a long chain, which leans left, can be cut where the registers run out.
    const GraphNode node = graph_[id];
    collect(node.operands[1], node.op == Op::add ? weight : graph_.apply(Op::negate, weight), terms);
    if (computed_ >= most_computed_terms && !graph_[node.operands[0]].uniform()) {
      terms.push_back({weight, node.operands[0]});
    } else {
      collect(node.operands[0], weight, terms);
    }
  }

  Graph& graph_;
  int root_;
  const std::vector<bool>& shared_;
  bool scaled_ = false;
  int computed_ = 0;
};

class Compiler {
 public:
  Compiler(Graph& graph, Coverage coverage) : graph_(graph), coverage_(coverage) {}

  Program compile(const std::vector<Root>& roots, const std::vector<int>& uniforms) && {
    shared_ = shared_sums(graph_, roots);
    program_.uniforms = uniforms;
    for (const Root& root : roots) {
      const bool alone = roots.size() == 1 && is_one_operation(root.node);
      program_.outputs.push_back({alone ? *sum(root.node) : operand(root.node), root.wide});
    }
    allocate_registers();
    for (const int node : program_.uniforms)
      program_.unit_signs.push_back(graph_.is_constant(node, 1) ? 1 : (graph_.is_constant(node, -1) ? -1 : 0));
    return std::move(program_);
  }

 private:
  /// Whether the node is one operation on reads that a weighted sum rounds in the same way.
  bool is_one_operation(int id) const {
    const GraphNode& node = graph_[id];
    if (node.uniform() || (node.op != Op::add && node.op != Op::subtract && node.op != Op::multiply)) return false;
    const GraphNode& a = graph_[node.operands[0]];
    const GraphNode& b = graph_[node.operands[1]];
    return (a.op == Op::read || a.uniform()) && (b.op == Op::read || b.uniform()) &&
           (node.op != Op::multiply || a.uniform() || b.uniform());
  }

  Operand emit(Instruction instruction) {
    instruction.result = static_cast<int>(program_.instructions.size());
    program_.instructions.push_back(instruction);
    return {Kind::reg, instruction.result};
  }

  std::optional<Operand> sum(int id) {
    SumCollector parts(graph_, id, shared_);
    std::reverse(parts.inner.begin(), parts.inner.end());
    std::vector<Term> terms = parts.inner;
    terms.insert(terms.end(), parts.outer.rbegin(), parts.outer.rend());
    if (terms.size() == 1 && terms[0].node == id) return std::nullopt;
    std::vector<Operand> operands;
    operands.reserve(terms.size());
    for (const Term& term : terms) operands.push_back(operand(term.node));
    const Instruction instruction{.op = Op::sum,
                                  .wide = graph_[id].wide,
                                  .sum = {static_cast<int>(terms.size()), static_cast<int>(parts.inner.size()),
                                          static_cast<int>(program_.uniforms.size())},
                                  .first_term = static_cast<int>(program_.terms.size())};
    program_.terms.insert(program_.terms.end(), operands.begin(), operands.end());
    for (const Term& term : terms) program_.uniforms.push_back(term.weight);
    program_.uniforms.insert(program_.uniforms.end(), {parts.scale, parts.constant});
    return emit(instruction);
  }

  Operand build(int id) {
    const GraphNode node = graph_[id];
    if (node.uniform()) {
      program_.uniforms.push_back(id);
      return {Kind::uniform, static_cast<int>(program_.uniforms.size()) - 1};
    }
    if (node.op == Op::read) {
      program_.reads.push_back(node.read);
      return {Kind::read, static_cast<int>(program_.reads.size()) - 1};
    }
    const bool is_regular = coverage_ == Coverage::regular;
    if (node.op == Op::source && is_regular) {
      const Operand zero = operand(graph_.constant(0));
      return emit({.wide = node.wide, .operands = {zero, zero}});  // a term of a sum cannot be a uniform
    }
    if (node.op == Op::moved || node.op == Op::held || node.op == Op::ghost || node.op == Op::source)
      return operand(node.operands[node.op == Op::ghost && !is_regular ? 1 : 0]);
    if (const auto fused = node.has_neighbours ? sum(id) : std::nullopt) return *fused;
    Instruction instruction{.op = node.op, .wide = node.wide, .axis = node.number};
    for (int i = 0; i < 3 && node.operands[i] >= 0; ++i) instruction.operands[i] = operand(node.operands[i]);
    return emit(instruction);
  }

  Operand operand(int id) {
    if (const auto found = built_.find(id); found != built_.end()) return found->second;
    const Operand result = build(id);
    return built_[id] = result;
  }

  template <class Visit>
  void each_register(Instruction& instruction, Visit visit) {
    const auto look = [&](Operand& operand) {
      if (operand.kind == Kind::reg) visit(operand.number);
    };
    std::for_each_n(instruction.operands, 3, look);
    std::for_each_n(program_.terms.begin() + instruction.first_term, instruction.sum.terms, look);
  }

  /// Until now each instruction had a register of its own.
  void allocate_registers() {
    auto& instructions = program_.instructions;
    std::vector<int> uses(instructions.size());
    for (Instruction& instruction : instructions) each_register(instruction, [&](int number) { ++uses[number]; });
    for (const Output& output : program_.outputs) {
      if (output.value.kind == Kind::reg) ++uses[output.value.number];
    }
    std::vector<int> free;
    for (Instruction& instruction : instructions) {
      if (free.empty()) free.push_back(program_.registers++);
      instruction.result = free.back();
      free.pop_back();
      each_register(instruction, [&](int& number) {
        if (--uses[number] == 0) free.push_back(instructions[number].result);
        number = instructions[number].result;
      });
    }
    for (Output& output : program_.outputs) {
      if (output.value.kind == Kind::reg) output.value.number = instructions[output.value.number].result;
    }
    if (program_.registers > most_registers) {
      fail("these formulas keep more than ", most_registers, " values at once; split them over several steps");
    }
  }

  Graph& graph_;
  Coverage coverage_;
  std::vector<bool> shared_;
  Program program_;
  std::map<int, Operand> built_;
};

}  // namespace

bool Program::uses_position() const {
  return std::any_of(instructions.begin(), instructions.end(),
                     [](const Instruction& one) { return one.op == Op::index || one.op == Op::random; });
}

bool Program::is_linear() const {
  return outputs.size() == 1 && instructions.size() == 1 && instructions[0].op == Op::sum;
}

Program compile(Graph& graph, const std::vector<Root>& roots, Coverage coverage, const std::vector<int>& uniforms) {
  return Compiler(graph, coverage).compile(roots, uniforms);
}

}  // namespace tessella::detail
