#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "tessella/core/detail/array/views.hpp"
#include "tessella/morphology/detail/plan/element_spec.hpp"

namespace tessella {

/// A structuring element. The functions below make one; it is checked when it meets an array.
class Element {
 public:
  /// For the functions below.
  explicit Element(detail::ElementSpec spec) : spec_(std::move(spec)) {}

  /// Moves the centre, which on an axis of length n is cell n / 2 + origin.
  Element with_origin(const PerAxis<Index>& origin) const {
    Element moved = *this;
    moved.spec_.origin = origin;
    return moved;
  }

  /// For the library's planners.
  friend const detail::ElementSpec& spec_of(const Element& element) { return element.spec_; }

 private:
  detail::ElementSpec spec_;
};

/// All the cells of a box with these side lengths.
inline Element box(const PerAxis<Index>& sides) {
  return Element({.kind = detail::ElementSpec::Kind::box, .size = sides.as<double>()});
}

/// The offsets d whose sum of (d / r)² is at most 1. A radius of 0 gives no extent on its axis.
inline Element ball(const PerAxis<double>& radii) {
  return Element({.kind = detail::ElementSpec::Kind::ball, .size = radii});
}

/// The offsets d whose sum of |d| / r is at most 1.
inline Element diamond(const PerAxis<double>& radii) {
  return Element({.kind = detail::ElementSpec::Kind::diamond, .size = radii});
}

/// A ball with the heights h (sqrt(1 - sum of (d / r)²) - 1). By default h is the largest radius.
inline Element rolling_ball(const PerAxis<double>& radii, std::optional<double> height = std::nullopt) {
  return Element({.kind = detail::ElementSpec::Kind::rolling_ball, .size = radii, .height = height});
}

/// The heights -a d², without bound. Cells outside the array take no part.
inline Element paraboloid(const PerAxis<double>& a) {
  return Element({.kind = detail::ElementSpec::Kind::paraboloid, .size = a});
}

/// The non-zero cells of a host View, which is copied.
template <class View>
Element footprint(const View& members) {
  return Element({.kind = detail::ElementSpec::Kind::cells, .footprint = detail::copy_small_view(members)});
}

/// A non-flat element from a host View, which is copied.
template <class View>
Element heights(const View& values) {
  return Element({.kind = detail::ElementSpec::Kind::cells, .heights = detail::copy_small_view(values)});
}

/// A non-flat element of only the cells that are non-zero in `members`. The host Views have one shape, and are copied.
template <class View, class Members>
Element heights(const View& values, const Members& members) {
  return Element({.kind = detail::ElementSpec::Kind::cells,
                  .footprint = detail::copy_small_view(members),
                  .heights = detail::copy_small_view(values)});
}

}  // namespace tessella
