#pragma once
#include "tessella/morphology/detail/flat/flat.hpp"

// The box kernels need a full window that holds the offset 0. Such a box separates by axis under every boundary.
namespace tessella::detail {

/// The order in which a box that has no extent on one of the two outer axes lies on the two inner ones.
inline Order order_with_box_inside(const Pass& pass) {
  return pass.order(pass.window.reach()).extent(0) > 1 ? pass.order.outer_swapped() : pass.order;
}

/// A box with no extent on one of the two outer axes.
OperationPtr plan_box_lines(const Pass& pass);
/// A box with an extent on one axis only.
OperationPtr plan_box_line_on_device(const Pass& pass);
/// A box with no extent on one of the two outer axes. Its cost is in the unit of `cost_of_chords`, and the highest
/// number if it is too large.
OperationPtr plan_rectangle_on_device(const Pass& pass);
double cost_of_rectangle(const Pass& pass);
/// A box whose sides are at most 3.
OperationPtr plan_small_box(const Pass& pass);
/// The same, or a cross of radius 1 on the two inner axes or on all three.
OperationPtr plan_small_box_on_device(const Pass& pass);
inline constexpr const char* small_box_name = "small box";
inline constexpr const char* box_lines_name = "running maxima";

}  // namespace tessella::detail
