#include "tessella/core/detail/grid/edges.hpp"

#include <algorithm>

#include "tessella/core/detail/text.hpp"

namespace tessella {

Boundary Boundary::ghosts(Index width) {
  if (width < 0) detail::fail("a face has at least 0 ghost cells, not ", width);
  return Boundary({detail::Rule::ghosts, static_cast<long double>(width)});
}

Boundary Boundary::with(int axis, const Boundary& low, const Boundary& high) const {
  if (axis < 0 || axis > 2) detail::fail("a boundary's axis is 0, 1 or 2, not ", axis);
  Boundary result = *this;
  result.faces_[axis] = {low.faces_[axis][0], high.faces_[axis][1]};
  result.named_axes_ = std::max(named_axes_, axis + 1);
  if ((result.faces_[axis][0].rule == detail::Rule::periodic) !=
      (result.faces_[axis][1].rule == detail::Rule::periodic)) {
    detail::fail("periodic must stand on both faces of an axis");
  }
  return result;
}

namespace detail {

FaceRule robin_rule(double a, double b, double value) {
  if (!std::isfinite(a) || !std::isfinite(b) || (a == 0 && b == 0))
    fail("a robin face needs a finite a and b that are not both 0, but they are ", a, " and ", b);
  if ((a < 0 && b > 0) || (a > 0 && b < 0)) {
    fail("a robin face's a and b have opposite signs, ", a, " and ", b,
         ", so it would feed its own growth; du/dn is the outward derivative, on a low face too");
  }
  return {Rule::robin, value, a, b};
}

FaceRules BoundaryAccess::rules(const Boundary& boundary, int rank) {
  if (boundary.named_axes_ > rank) {
    fail("the boundary names axis ", boundary.named_axes_ - 1, ", but the array has rank ", rank);
  }
  FaceRules rules{};
  std::copy_n(boundary.faces_.begin(), rank, rules.end() - rank);
  return rules;
}

Edges Edges::in_order(const Order& next) const {
  Edges result;
  for (int axis = 0; axis < 3; ++axis) {
    result.axes[axis] = axes[next.logical[axis]];
    result.order.logical[axis] = order.logical[next.logical[axis]];
  }
  return result;
}

bool Edges::has(Rule rule) const {
  return std::any_of(std::begin(axes), std::end(axes),
                     [rule](const AxisEdges& axis) { return axis.low == rule || axis.high == rule; });
}

bool has_rule(const FaceRules& rules, Rule rule) { return make_edges(rules, {1, 1, 1}).has(rule); }

bool has_face_law(const FaceRules& rules) {
  return has_rule(rules, Rule::dirichlet) || has_rule(rules, Rule::neumann) || has_rule(rules, Rule::robin);
}

Edges make_edges(const FaceRules& rules, const Index3& shape, const Spacing& spacing) {
  Edges edges;
  for (int axis = 0; axis < 3; ++axis) {
    const double h = spacing[axis];
    const auto value = [&](const FaceRule& face) {
      const auto given = static_cast<double>(face.value);
      if (face.rule == Rule::robin) return given * h / (face.a * h + 2 * face.b);
      return face.rule == Rule::neumann ? given * h : given;
    };
    const auto weight = [&](const FaceRule& face) { return face.a != 0 ? face.a * h / (face.a * h + 2 * face.b) : 0; };
    const auto& [low, high] = rules[axis];
    edges.axes[axis] = {shape[axis], value(low), value(high), low.rule, high.rule, weight(low), weight(high)};
  }
  return edges;
}

Box3 cells_needed(const Box3& box, const Box3& reach, const Edges& edges) {
  const Box3 read = reached(box, reach);
  Box3 needed = read;
  for (int axis = 0; axis < 3; ++axis) {
    const AxisEdges& edge = edges.axes[axis];
    const Index below = -read.begin[axis];
    const Index above = read.end[axis] - edge.length;
    Index& begin = needed.begin[axis];
    Index& end = needed.end[axis];
    if (below > 0) end = std::max(end, edge.low == Rule::periodic ? edge.length : below + 1);
    if (above > 0) begin = std::min(begin, edge.high == Rule::periodic ? 0 : edge.length - above - 1);
    begin = std::max<Index>(begin, 0);
    end = std::min(end, edge.length);
  }
  return needed;
}

}  // namespace detail
}  // namespace tessella
