#include "tessella/formula/detail/ir/grid.hpp"

#include <algorithm>
#include <cmath>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {

double Grid::index_of(int axis, double position) const {
  require_spacing(axis, rank, "a position");
  require_true_position(axis);
  const double h = spacing[axis];
  const double index = (position - origin[axis]) / h;
  const double last = static_cast<double>(shape[axis]) - 0.5;
  const double rounding = 1e-15 * (std::abs(position) + std::abs(origin[axis])) / h;
  if (!(index >= -0.5 - rounding && index <= last + rounding) || std::isinf(position)) {
    fail("zyx"[axis], " = ", position, " lies outside the grid, whose faces are at ", origin[axis] - h / 2, " and ",
         origin[axis] + last * h, rank > 1 ? text("; positions go in the order ", rank == 3 ? "z, " : "", "y, x") : "");
  }
  return std::abs(index - std::round(index)) <= rounding ? std::round(index) : std::clamp(index, -0.5, last);
}

}  // namespace tessella::detail
