#include "tessella/formula/detail/analysis/faces.hpp"

#include <algorithm>
#include <bit>

namespace tessella::detail {
namespace {

/// A number modulo the prime 2^61 - 1.
struct Residue {
  static constexpr std::int64_t prime = (std::int64_t{1} << 61) - 1;

  Residue(Int128 number = 0) : value(static_cast<std::int64_t>((number % prime + prime) % prime)) {}
  friend Residue operator+(Residue a, Residue b) { return Int128{a.value} + b.value; }
  friend Residue operator-(Residue a, Residue b) { return Int128{a.value} - b.value; }
  friend Residue operator*(Residue a, Residue b) { return Int128{a.value} * b.value; }
  friend Residue operator/(Residue a, Residue b) { return a * b.to_the(prime - 2); }
  Residue to_the(std::int64_t power) const {
    Residue product = 1;
    for (Residue square = *this; power > 0; power /= 2, square = square * square)
      product = power % 2 == 1 ? product * square : product;
    return product;
  }

  std::int64_t value;
};

template <class... Parts>
Residue hashed(Parts... parts) {
  unsigned long long state = 0;
  ((state = split_mix(state, static_cast<long long>(parts))), ...);
  return Int128{state};
}

/// That of the simplest fraction within rounding, so that the weights of a difference cancel as they are meant to.
Residue residue_of(double number) {
  std::array<long double, 2> above{0, 1}, below{1, 0};
  for (long double rest = std::abs(number); std::isfinite(rest); rest = 1 / (rest - std::floor(rest))) {
    above = {above[1], std::floor(rest) * above[1] + above[0]};
    below = {below[1], std::floor(rest) * below[1] + below[0]};
    if (above[1] > 0x1p60L || below[1] > 0x1p60L) break;
    if (std::abs(above[1] / below[1] - std::abs(number)) <= 1e-15L * std::abs(number))
      return Residue(static_cast<Int128>(std::copysign(above[1], number))) / static_cast<Int128>(below[1]);
  }
  if (is_nan(number)) return hashed(-1);
  return Residue(number < 0 ? -1 : 1) * hashed(std::bit_cast<std::int64_t>(std::abs(number)));
}

/// A node's value in one cell. It is `known` where only constants went into it.
struct Sample {
  Residue residue{};
  std::optional<double> known{};

  static Sample of(double value) { return {residue_of(value), value}; }
};

/// Associative and commutative, with no neutral number and no other law. It adds 17th powers, which are all distinct.
Residue merged(Op op, Residue a, Residue b) {
  constexpr std::int64_t power = 17;
  constexpr auto root = static_cast<std::int64_t>((Int128{Residue::prime - 1} * 13 + 1) / power);
  static_assert(Int128{root} * power % (Residue::prime - 1) == 1);
  const Residue shift = hashed(op);
  return ((a + shift).to_the(power) + (b + shift).to_the(power)).to_the(root) - shift;
}

/// Has every symmetry of the operation that a formula is likely to rest on, and no other.
Residue stand_in(Op op, Residue a, Residue b, Residue c) {
  const Residue square = a * a;
  switch (op) {
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::negate: return Residue() - a;
    case Op::where: return hashed(op, square.value) * (b - c) + c;
    case Op::minimum:
    case Op::maximum:
    case Op::both:
    case Op::either: return merged(op, a, b);
    case Op::less:
    case Op::less_equal: return hashed(op, (a - b).value);
    case Op::equal:
    case Op::unequal: return hashed(op, ((a - b) * (a - b)).value);
    case Op::abs:
    case Op::cos:
    case Op::cosh:
    case Op::invert:
    case Op::nan_test: return hashed(op, square.value);
    case Op::hypot: return hashed(op, (square + b * b).value);
    case Op::sign:
    case Op::erf:
    case Op::sin:
    case Op::tan:
    case Op::atan:
    case Op::sinh:
    case Op::tanh: return a * hashed(op, square.value);
    default: return hashed(op, a.value, b.value);
  }
}

Sample apply(Op op, const Sample& a, const Sample& b, const Sample& c) {
  if (a.known && b.known && c.known) return Sample::of(apply_op(op, *a.known, *b.known, *c.known));
  if (op == Op::where && a.known) return *a.known != 0 ? b : c;
  const bool is_even = op == Op::power && b.known && std::fmod(*b.known, 2) == 0;
  return {stand_in(op, is_even ? a.residue * a.residue : a.residue, b.residue, c.residue)};
}

/// The value `depth` cells inside the face, or beyond it if that is negative. `row` tells which cells of the face.
Sample beside_face(const FaceRule& face, double spacing, Index depth, Residue row,
                   const std::function<Sample(Index)>& inside) {
  if (depth >= 0) return inside(depth);
  const Sample given = face.formula != nullptr
                           ? Sample{hashed(reinterpret_cast<std::intptr_t>(face.formula), row.value)}
                           : Sample::of(static_cast<double>(face.value));
  const Residue value = given.residue;
  switch (face.rule) {
    case Rule::mirror: return inside(-depth);
    case Rule::nearest: return inside(0);
    case Rule::constant: return given;
    case Rule::dirichlet: return {Residue(2) * value - inside(-1 - depth).residue};
    case Rule::neumann: return {inside(-1 - depth).residue + value * residue_of(spacing) * Residue(-1 - 2 * depth)};
    case Rule::robin: {
      const Residue distance = residue_of(spacing) * Residue(-1 - 2 * depth);
      const Residue free = Residue(2) * residue_of(face.b);
      const Residue held = residue_of(face.a) * distance;
      return {((free - held) * inside(-1 - depth).residue + Residue(2) * value * distance) / (free + held)};
    }
    default: return inside(-1 - depth);
  }
}

/// `leaf` gives the reads, positions, random numbers and scalars.
Sample evaluate(const Graph& graph, int root, const std::function<Sample(const GraphNode&, int)>& leaf) {
  std::vector<Sample> samples(root + 1);
  for (int at = 0; at <= root; ++at) {
    const GraphNode& node = graph[at];
    const auto operand = [&](int i) { return node.operands[i] < 0 ? Sample{{}, 0} : samples[node.operands[i]]; };
    switch (node.op) {
      case Op::constant: samples[at] = Sample::of(node.value); break;
      case Op::moved:
      case Op::held:
      case Op::source:
      case Op::narrow: samples[at] = operand(0); break;
      default: samples[at] = is_pure(node.op) ? apply(node.op, operand(0), operand(1), operand(2)) : leaf(node, at);
    }
  }
  return samples[root];
}

}  // namespace

bool obeys_rule(const Graph& graph, int root, const FormulaFace& face, const FaceRule& rule) {
  const Index inwards = face.side == 0 ? 1 : -1;
  // Noise has no value beyond the face, so it may follow any rule that copies cells.
  const FaceRule noise = rule.rule < Rule::periodic ? rule : FaceRule{};
  const auto formula_at = [&](Index depth) {
    return evaluate(graph, root, [&](const GraphNode& node, int at) -> Sample {
      if (node.op == Op::scalar) return {hashed(node.op, node.number)};
      if (node.op == Op::index) return {hashed(node.op, node.number) + Residue(node.number == face.axis ? depth : 0)};
      const Read& read = node.read;
      const int source = node.op == Op::read ? read.field : -1 - at;
      const Residue row = hashed(read.offset[(face.axis + 1) % 3], read.offset[(face.axis + 2) % 3]);
      return beside_face(source >= 0 ? face.fields[source] : noise, face.spacing,
                         depth + inwards * read.offset[face.axis], row,
                         [&](Index cell) -> Sample { return {hashed(source, cell, row.value)}; });
    });
  };
  return std::ranges::all_of(std::array<Index, 2>{-1, -2}, [&](Index depth) {
    return formula_at(depth).residue.value ==
           beside_face(rule, face.spacing, depth, hashed(0, 0), formula_at).residue.value;
  });
}

bool repeats_along(const Graph& graph, int root, int axis, const Index3& shape) {
  const auto value_at = [&](const Index3& cell) {
    const auto leaf = [&](const GraphNode& node, int at) {
      return Sample::of(node.op == Op::index ? static_cast<double>(cell[node.number]) : 0.25 + random_cell(0, at));
    };
    return evaluate(graph, root, leaf).known.value_or(0);
  };
  for (const Index fifths : {1, 2, 4}) {
    Index3 cell{shape[0] * fifths / 5, shape[1] * fifths / 5, shape[2] * fifths / 5};
    const double inside = std::abs(value_at(cell));
    for (const Index first : {-2, -1, 0, 1}) {
      cell[axis] = first;
      const double here = value_at(cell);
      cell[axis] += shape[axis];
      if (std::abs(value_at(cell) - here) > 1e-7 * std::max(inside, std::abs(here))) return false;
    }
  }
  return true;
}

std::optional<double> value_on_face(const Graph& graph, int root, const FormulaFace& face) {
  return evaluate(graph, root,
                  [&](const GraphNode& node, int) {
                    if (node.op != Op::read || node.has_neighbours) return Sample{};
                    const FaceRule& rule = face.fields[node.read.field];
                    const bool has_value =
                        (rule.rule == Rule::constant || rule.rule == Rule::dirichlet) && rule.formula == nullptr;
                    return has_value ? Sample::of(static_cast<double>(rule.value)) : Sample{};
                  })
      .known;
}

}  // namespace tessella::detail
