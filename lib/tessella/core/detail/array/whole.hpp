#pragma once

#include <cmath>

namespace tessella::detail {

/// The whole number that `value` is but for rounding, as 0.3 / 0.1 is 3; or else `value`.
template <class Real>
Real snapped(Real value) {
  const Real whole = std::rint(value);
  return std::abs(value - whole) <= std::fmin(1e-12 * std::abs(whole), 1e-3) ? whole : value;
}

}  // namespace tessella::detail
