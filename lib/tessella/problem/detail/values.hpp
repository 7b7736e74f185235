#pragma once

#include <array>
#include <functional>

#include "tessella/problem/detail/setup.hpp"

// The kinds of value that several keys share.
namespace tessella::detail {

inline constexpr Index longest_axis = Index{1} << 56;

/// One number for all axes, or a list with one for each. Axes that the rank lacks get `fill`.
std::array<double, 3> per_axis(const Node& node, int rank, double fill,
                               const std::function<double(const Node&)>& number);
/// The padded axis that "z", "y" or "x" names.
int axis_named(const Node& node, int rank);
Type type_from(const Node& node);

/// Axes that the node does not name keep `rules`.
FaceRules boundary_from(Setup& setup, const Node& node, int rank, FaceRules rules = {});
/// The step's own boundary, or else the field's.
FaceRules step_boundary(Setup& setup, const FieldInfo& info);
/// What a step may make of these faces' values.
Gaps gaps_of(const FaceRules& rules);
/// Throws if a face on that axis gives a slope, and the spacing is unknown.
void require_slope_spacing(const FaceRules& rules, const Grid& grid, int axis);

/// Nested lists. `check` sees each value with its node.
SmallArray nested_lists(Setup& setup, const Node& node,
                        const std::function<void(const Node&, long double)>& check = {});
/// Nested lists, or the name of a field.
std::shared_ptr<const SmallArray> lists_or_field(Setup& setup, const Node& node, long double (*stand_in)(Index));

/// The problem's `grid`, if it has a shape.
std::optional<Grid> default_grid(Setup& setup);
/// Sets what the map says of `shape`, `spacing` and `origin`.
void set_shape_from(Setup& setup, const Node& shape, Grid& grid);
void set_positions_from(Setup& setup, const Node& map, Grid& grid);

/// The type of a floating-point result computed from cells of `type`.
inline Type computed_type(Type type) {
  return size_of(type) <= 2 || type == Type::float32 ? Type::float32 : Type::float64;
}

/// [low, high], both finite.
std::pair<double, double> range_from(Setup& setup, const Node& range);

}  // namespace tessella::detail
