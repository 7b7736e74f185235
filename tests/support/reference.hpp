#pragma once
#include <optional>

#include "grids.hpp"

// What lies outside an array, written from the definition and not with the library's own folding.
namespace tessella::test {

/// The cell at any index, as if the axes were padded in order. Empty if it is ignored.
inline std::optional<long double> padded_cell(const Cells& cells, const FaceRules& rules, Index3 at,
                                              const Spacing& spacing = {1, 1, 1}) {
  for (int axis = 2; axis >= 0; --axis) {
    const Index index = at[axis];
    const Index n = cells.shape[axis];
    if (index >= 0 && index < n) continue;
    const auto [rule, value, a, b, formula] = rules[axis][index < 0 ? 0 : 1];
    if (rule == Rule::ignore) return std::nullopt;
    if (rule == Rule::constant) return value;
    if (rule == Rule::periodic) {
      at[axis] = (index % n + n) % n;
    } else if (rule == Rule::nearest || (rule == Rule::mirror && n == 1)) {
      at[axis] = index < 0 ? 0 : n - 1;
    } else {
      at[axis] = rule == Rule::mirror ? (index < 0 ? -index : 2 * n - 2 - index)
                                      : (index < 0 ? -1 - index : 2 * n - 1 - index);
    }
    const auto image = padded_cell(cells, rules, at, spacing);
    if (image && rule == Rule::dirichlet) return 2 * value - *image;
    if (image && rule == Rule::neumann) return *image + value * spacing[axis] * std::abs(index - at[axis]);
    if (image && rule == Rule::robin) {
      const long double slope = b / (spacing[axis] * std::abs(index - at[axis]));
      return (value + (slope - a / 2) * *image) / (slope + a / 2);
    }
    return image;
  }
  return cells[at];
}

}  // namespace tessella::test
