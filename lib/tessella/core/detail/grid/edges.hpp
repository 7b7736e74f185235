#pragma once

#include <array>

#include "tessella/core/boundary.hpp"
#include "tessella/core/detail/array/array.hpp"

// Boundaries as kernels use them: where an index outside the grid leads.
namespace tessella::detail {

/// The rules of the three padded axes, low face first.
using FaceRules = std::array<std::array<FaceRule, 2>, 3>;
using Spacing = std::array<double, 3>;

struct BoundaryAccess {
  static FaceRules rules(const Boundary& boundary, int rank);
};

/// Where an index leads under the rules that only copy cells.
struct Folded {
  Index index;
  int side;  ///< the face whose constant, or absence, stands there; -1 for a cell
};

/// Where an index leads under any rule: the value is `factor` times the cell at `index`, plus `shift`.
struct Ghost {
  Index index;
  double factor;
  double shift;

  TESSELLA_INLINE bool plain() const { return factor == 1 && shift == 0; }
  template <class T>
  TESSELLA_INLINE T operator()(T value) const {
    if (plain()) return value;
    if (factor == 0) return static_cast<T>(shift);
    return static_cast<T>(static_cast<T>(shift) + static_cast<T>(factor) * value);
  }
};

/// Index `i` beyond a face leads to `step * i + offset`, which is one reflection nearer to the grid.
struct FaceImage {
  Index step;
  Index offset;

  TESSELLA_INLINE Index operator()(Index index) const { return step * index + offset; }
};

/// A ghost cell is `factor` times its image, plus `shift`, plus `slope` times their distance in cells.
template <class Real>
struct FaceMap {
  Real factor;
  Real shift;
  Real slope;
};

/// With AxisEdges::image and AxisEdges::map, this defines the rules. Every kernel, generated ones and the solver too,
/// takes them from here.
template <class Real>
TESSELLA_INLINE FaceMap<Real> face_map(Rule rule, Real value) {
  if (rule == Rule::constant) return {0, value, 0};
  if (rule == Rule::dirichlet) return {-1, 2 * value, 0};
  return {1, 0, rule == Rule::neumann ? value : 0};
}

struct AxisEdges {
  Index length = 1;
  /// A Neumann face holds the derivative times the spacing h, and a Robin face its value times h / (a h + 2 b).
  double low_value = 0;
  double high_value = 0;
  Rule low = Rule::reflect;
  Rule high = Rule::reflect;
  /// Of a Robin face: a h / (a h + 2 b), from 0 for a Neumann face to 1 for a Dirichlet one.
  double low_weight = 0;
  double high_weight = 0;

  TESSELLA_INLINE Rule rule(bool is_high) const { return is_high ? high : low; }
  TESSELLA_INLINE double value(bool is_high) const { return is_high ? high_value : low_value; }
  TESSELLA_INLINE double weight(bool is_high) const { return is_high ? high_weight : low_weight; }
  /// For a ghost at that distance from its image. The line through the two obeys a Robin face's law.
  TESSELLA_INLINE FaceMap<double> map(bool is_high, double distance = 1) const {
    if (rule(is_high) != Rule::robin) return face_map(rule(is_high), value(is_high));
    const double free = 1 - weight(is_high);
    const double held = weight(is_high) * distance;
    return {(free - held) / (free + held), 2 * value(is_high) * distance / (free + held), 0};
  }
  TESSELLA_INLINE FaceImage image(bool is_high) const {
    const Rule own = rule(is_high);
    if (own == Rule::periodic) return {1, is_high ? -length : length};
    if (own == Rule::nearest || own == Rule::constant || (own == Rule::mirror && length == 1))
      return {0, is_high ? length - 1 : 0};
    const Index repeated = own == Rule::mirror ? 0 : 1;
    return {-1, is_high ? 2 * (length - 1) + repeated : -repeated};
  }

  TESSELLA_INLINE Folded fold(Index index) const {
    while (index < 0 || index >= length) {
      const Rule own = rule(index >= 0);
      if (own == Rule::constant || own == Rule::ignore) return index < 0 ? Folded{0, 0} : Folded{length - 1, 1};
      index = image(index >= 0)(index);
    }
    return {index, -1};
  }

  TESSELLA_INLINE Ghost ghost(Index index) const {
    Ghost ghost{index, 1, 0};
    while (ghost.index < 0 || ghost.index >= length) {
      const bool is_high = ghost.index >= 0;
      const Index next = image(is_high)(ghost.index);
      if (rule(is_high) > Rule::periodic) {
        const auto distance = static_cast<double>(is_high ? ghost.index - next : next - ghost.index);
        const FaceMap<double> face = map(is_high, distance);
        ghost.shift += ghost.factor * (face.shift + face.slope * distance);
        ghost.factor *= face.factor;
      }
      ghost.index = next;
    }
    return ghost;
  }

  /// Whether every index leads to a copy of a cell.
  TESSELLA_INLINE bool copies() const { return low <= Rule::periodic && high <= Rule::periodic; }
};

/// The whole grid's shape and faces.
struct Edges {
  AxisEdges axes[3];
  Order order;  ///< of `axes`; corners follow the logical order

  TESSELLA_INLINE Box3 box() const { return {{}, {axes[0].length, axes[1].length, axes[2].length}}; }
  Edges in_order(const Order& next) const;
  bool has(Rule rule) const;

  /// Applies the three axes' ghosts to the cell that they lead to.
  template <class T>
  TESSELLA_INLINE T apply(const Ghost& z, const Ghost& y, const Ghost& x, T value) const {
    TESSELLA_UNROLL
    for (int logical = 0; logical < 3; ++logical) {
      if (order.logical[0] == logical) value = z(value);
      if (order.logical[1] == logical) value = y(value);
      if (order.logical[2] == logical) value = x(value);
    }
    return value;
  }

  /// The face, numbered 2 axis + side, whose constant or absence stands at a cell; -1 if it is a copy of another.
  TESSELLA_INLINE int deciding_face(const Folded& z, const Folded& y, const Folded& x) const {
    int face = z.side;
    int latest = face < 0 ? -1 : order.logical[0];
    if (y.side >= 0 && order.logical[1] > latest) {
      face = 2 + y.side;
      latest = order.logical[1];
    }
    return x.side >= 0 && order.logical[2] > latest ? 4 + x.side : face;
  }
};

Edges make_edges(const FaceRules& rules, const Index3& shape, const Spacing& spacing = {1, 1, 1});
bool has_rule(const FaceRules& rules, Rule rule);
/// Whether a face is Dirichlet's, Neumann's or Robin's, whose ghosts take floating-point arithmetic.
bool has_face_law(const FaceRules& rules);

/// A box that holds every cell that is read, once boundaries are resolved, when `box` reads through `reach`.
Box3 cells_needed(const Box3& box, const Box3& reach, const Edges& edges);

/// An array read under copying rules, with a value of type `T` for each face that has a constant or is ignored.
template <class T>
struct Surround {
  Edges edges;
  T outside[6];

  TESSELLA_INLINE T face_value(int face) const {
    T value = outside[0];
    TESSELLA_UNROLL
    for (int other = 1; other < 6; ++other) value = face == other ? outside[other] : value;  // stays in registers
    return value;
  }

  /// Moves `cell` to the one that it copies and returns -1, or returns the deciding face.
  TESSELLA_INLINE int resolve(Index3& cell) const {
    const Folded z = edges.axes[0].fold(cell[0]);
    const Folded y = edges.axes[1].fold(cell[1]);
    const Folded x = edges.axes[2].fold(cell[2]);
    cell = {z.index, y.index, x.index};
    return edges.deciding_face(z, y, x);
  }
  TESSELLA_INLINE bool ignores(int face) const {
    bool ignored = false;
    TESSELLA_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      ignored |= face == 2 * axis && edges.axes[axis].low == Rule::ignore;
      ignored |= face == 2 * axis + 1 && edges.axes[axis].high == Rule::ignore;
    }
    return ignored;
  }
};

/// `encode` turns a constant into a `T`; ignored faces take `absent`.
template <class T, class Encode>
Surround<T> make_surround(const FaceRules& rules, const Index3& shape, const Order& order, T absent, Encode encode) {
  Surround<T> surround{make_edges(rules, shape).in_order(order), {}};
  for (int face = 0; face < 6; ++face) {
    const FaceRule& rule = rules[order.logical[face / 2]][face % 2];
    surround.outside[face] = rule.rule == Rule::constant ? encode(rule.value) : absent;
  }
  return surround;
}

}  // namespace tessella::detail
