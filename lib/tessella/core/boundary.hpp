#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "tessella/core/box.hpp"

namespace tessella {
namespace detail {

enum class Rule : std::uint8_t {
  reflect,
  mirror,
  nearest,
  periodic,
  constant,
  ignore,
  dirichlet,
  neumann,
  robin,
  ghosts
};

struct FaceFormula;

struct FaceRule {
  Rule rule = Rule::reflect;
  long double value = 0;  // long double holds every 64-bit integer
  double a = 0, b = 0;    ///< of a Robin face
  /// In a problem: what gives a value that varies. `value` is then 0, and no kernel sees this.
  const FaceFormula* formula = nullptr;

  friend bool operator==(const FaceRule& one, const FaceRule& other) {
    return one.rule == other.rule && one.a == other.a && one.b == other.b && one.formula == other.formula &&
           (one.value == other.value || (std::isnan(one.value) && std::isnan(other.value)));
  }
};

/// Throws Error unless `a` and `b` make a face that damps.
FaceRule robin_rule(double a, double b, double value);

struct BoundaryAccess;

}  // namespace detail

/// What lies outside an array, face by face. Corners are as if the axes were padded in order.
class Boundary {
 public:
  /// `reflect` on every face.
  Boundary() = default;

  static Boundary reflect() { return Boundary({detail::Rule::reflect}); }    ///< b a | a b c d
  static Boundary mirror() { return Boundary({detail::Rule::mirror}); }      ///< c b | a b c d
  static Boundary nearest() { return Boundary({detail::Rule::nearest}); }    ///< a a | a b c d
  static Boundary periodic() { return Boundary({detail::Rule::periodic}); }  ///< c d | a b c d
  /// Every outside cell has this value.
  static Boundary constant(long double value) { return Boundary({detail::Rule::constant, value}); }
  /// Morphology only: outside cells take no part.
  static Boundary ignore() { return Boundary({detail::Rule::ignore}); }
  /// Stencils only: the value on the face, half a cell beyond the last cell.
  static Boundary dirichlet(double value) { return Boundary({detail::Rule::dirichlet, value}); }
  /// Stencils only: the outward derivative on the face.
  static Boundary neumann(double derivative) { return Boundary({detail::Rule::neumann, derivative}); }
  /// Stencils only: a u + b du/dn = value on the face, with n outward. Throws Error if `a` and `b` are both 0, are not
  /// finite or have opposite signs.
  static Boundary robin(double a, double b, double value) { return Boundary(detail::robin_rule(a, b, value)); }
  /// The input's outer `width` cells are ghosts, which the caller has filled. The output is the interior, or has the
  /// input's shape and keeps its own ghosts. A call that would read further throws Error, as does a negative width.
  static Boundary ghosts(Index width);

  /// This boundary with other rules on one axis, counted as the View's arguments are. Throws Error if the axis is not
  /// 0, 1 or 2, or if only one of its faces is periodic.
  Boundary with(int axis, const Boundary& low, const Boundary& high) const;
  /// The same, with one rule for both faces of the axis.
  Boundary with(int axis, const Boundary& both) const { return with(axis, both, both); }

 private:
  friend struct detail::BoundaryAccess;
  explicit Boundary(detail::FaceRule all) : faces_{{{all, all}, {all, all}, {all, all}}} {}

  std::array<std::array<detail::FaceRule, 2>, 3> faces_{};
  int named_axes_ = 0;
};

}  // namespace tessella
