#include "tessella/formula/detail/analysis/ranges.hpp"

#include <algorithm>

namespace tessella::detail {
namespace {

/// The range of a function of `a` and `b` whose extremes are among these.
Range between(std::initializer_list<double> values, const Range& a, const Range& b, bool keeps_whole = true) {
  const bool whole = keeps_whole && a.whole && b.whole;
  if (std::ranges::any_of(values, is_nan<double>)) return {.whole = whole};
  return {std::min(values), std::max(values), whole, a.may_be_nan || b.may_be_nan};
}

Range rounded(Op op, const Range& a) {
  const auto round = [op](double value) { return apply_op<double>(op, value, 0, 0); };
  return {round(a.low), round(a.high), std::isfinite(a.magnitude()) || a.whole, a.may_be_nan};
}

Range range_of(Op op, const Range& a, const Range& b, const Range& c) {
  if (info_of(op).condition) return {0, 1, true, false};
  const bool divides = b.low > 0 || b.high < 0;
  const double gap = a.whole && b.whole ? 1 : 0;
  switch (op) {
    case Op::add: return between({a.low + b.low, a.high + b.high}, a, b);
    case Op::subtract: return between({a.low - b.high, a.high - b.low}, a, b);
    case Op::multiply: return between({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high}, a, b);
    case Op::divide:
      return divides ? between({a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high}, a, b, false) : Range{};
    case Op::modulo:
      return divides ? between({0, b.low > 0 ? b.high - gap : b.low + gap}, a, b) : Range{.whole = gap > 0};
    case Op::negate: return between({-a.low, -a.high}, a, a);
    case Op::abs: return between({std::max({0.0, a.low, -a.high}), a.magnitude()}, a, a);
    case Op::minimum: return between({lesser(a.low, b.low), lesser(a.high, b.high)}, a, b);
    case Op::maximum: return between({greater(a.low, b.low), greater(a.high, b.high)}, a, b);
    case Op::where: return b.with(c);
    case Op::sign: return {-1, 1, true, a.may_be_nan};
    case Op::floor:
    case Op::ceil:
    case Op::round: return rounded(op, a);
    default: return {};
  }
}

bool may_read_a_face_value(const Graph& graph, const GraphNode& moved) {
  for (int axis = 0; axis < 3; ++axis) {
    const Index offset = moved.read.offset[axis];
    const auto& rules = graph.nests()[moved.number].rules[axis];
    if (offset != 0 && rules && !copies_cells((*rules)[offset > 0 ? 1 : 0])) return true;
  }
  return false;
}

}  // namespace

Range Range::of(double value) {
  return is_nan(value) ? Range{} : Range{value, value, value == std::floor(value) && std::abs(value) <= 0x1p64, false};
}

Range Range::of_type(Type type) {
  if (is_float(type)) return {};
  return visit_type(type, []<class T>(T) {
    return Range{static_cast<double>(lowest<T>), static_cast<double>(highest<T>), true, false};
  });
}

bool Range::fits(Type type) const {
  const Range all = of_type(type);
  return is_float(type) || (whole && !may_be_nan && low >= all.low && high <= all.high);
}

Range Range::with(const Range& other) const {
  return {lesser(low, other.low), greater(high, other.high), whole && other.whole, may_be_nan || other.may_be_nan};
}

std::vector<Range> ranges_of(const Graph& graph, const RangeInputs& inputs) {
  std::vector<Range> ranges(graph.size());
  for (int at = 0; at < graph.size(); ++at) {
    const GraphNode& node = graph[at];
    const auto operand = [&](int i) { return node.operands[i] < 0 ? Range{} : ranges[node.operands[i]]; };
    switch (node.op) {
      case Op::constant: ranges[at] = Range::of(node.value); break;
      case Op::scalar: ranges[at] = inputs.scalar(node.number); break;
      case Op::read: ranges[at] = inputs.read(node.read); break;
      case Op::index: ranges[at] = {0, static_cast<double>(inputs.shape[node.number] - 1), true, false}; break;
      case Op::random: ranges[at] = {0, 1 - 0x1p-24, false, false}; break;
      case Op::moved: ranges[at] = may_read_a_face_value(graph, node) ? Range{} : operand(0); break;
      case Op::source:
      case Op::narrow: ranges[at] = operand(0); break;
      default: ranges[at] = range_of(node.op, operand(0), operand(1), operand(2));
    }
  }
  return ranges;
}

bool outgrows_float32(const Graph& graph, const std::vector<Range>& ranges) {
  for (int at = 0; at < graph.size(); ++at) {
    if (!graph[at].wide && ranges[at].whole && ranges[at].magnitude() > 0x1p24) return true;
  }
  return false;
}

int first_inexact(const Graph& graph, int root, const std::vector<Range>& ranges, Exactness exactness) {
  const auto is_large = [&](int node) { return ranges[node].whole && ranges[node].magnitude() >= 0x1p53; };
  std::vector<bool> used(root + 1), exact(root + 1);
  used[root] = true;
  exact[root] = exactness != Exactness::inner;
  int found = -1;
  for (int at = root; at >= 0; --at) {
    if (!used[at]) continue;
    const Op op = graph[at].op;
    const auto [a, b, c] = graph[at].operands;
    if (exact[at] && is_large(at) && (op == Op::read || exactness == Exactness::value)) found = at;
    const bool compares = op >= Op::less && op <= Op::unequal;
    const bool passes_on =
        (op == Op::moved || (is_pure(op) && !info_of(op).condition)) && ranges[at].whole && exact[at];
    const bool cancels =
        (op == Op::modulo && ranges[at].whole) || ((compares || op == Op::subtract) && is_large(a) && is_large(b));
    for (const int operand : {a, b, c}) {
      if (operand < 0) continue;
      used[operand] = true;
      const bool only_selects = op == Op::where && operand != b && operand != c;
      exact[operand] = exact[operand] || ((passes_on || cancels) && !only_selects);
    }
  }
  return found;
}

}  // namespace tessella::detail
