#pragma once

#include "tessella/problem/detail/planning/planner.hpp"
#include "tessella/stencil/detail/filter/filters.hpp"

// Values that are given axis by axis: shapes, spacings, origins and boundaries.
namespace tessella::detail {

/// One number for all axes, or a list with one for each. Axes that the rank lacks get `fill`.
std::array<double, 3> per_axis(const NumberList& given, int rank, double fill,
                               const std::function<long double(const Formula&)>& number);
/// The padded axis that "z", "y" or "x" names.
int axis_named(const Word& name, int rank);
/// The same for a name, or a number as NumPy counts axes.
int axis_of(Planner& planner, const Formula& given, int rank);
Type type_from(const Word& name);

void set_shape(Planner& planner, const NumberList& shape, Grid& grid);
void set_spacing(Planner& planner, const NumberList& spacing, Grid& grid);
void set_origin(Planner& planner, const NumberList& origin, FieldInfo& info);
/// Axes that it does not name keep their rules.
void set_boundary(Planner& planner, const BoundaryValue& boundary, FieldInfo& info);
/// The same with the problem's `grid.boundary`, as far as that suits the field's rank.
void set_grid_boundary(Planner& planner, FieldInfo& info);

/// A field on the problem's `grid`, if that has a shape.
std::optional<FieldInfo> on_default_grid(Planner& planner);
/// Throws if a value of the problem's `grid` is wrong, whether or not a field uses it.
void check_grid(Planner& planner);

/// The step's own boundary, or else the field's.
FaceRules step_rules(Planner& planner, FieldInfo info);
/// The same, with the one value that each face has now. Throws if that varies along a face.
FaceRules step_boundary(Planner& planner, const FieldInfo& info);
/// That boundary for a filter that reads so far. Throws if it gives no values there.
FilterEdges filter_edges(Planner& planner, const FieldInfo& in, const Index3& width);
/// The type of a filter's output: float64 if the input needs it, or the type that the field declares does.
Type filtered_type(const Planner& planner, Type in);
/// Throws if a face on that axis gives a slope, and the spacing is unknown.
void require_slope_spacing(const FaceRules& rules, const Grid& grid, int axis);
/// Throws unless the field's rules give the cells beyond its faces on that axis a value.
void require_neighbours(const Field& field, int axis);

/// [low, high], both finite.
std::pair<double, double> range_from(Planner& planner, const NumberList& range);

}  // namespace tessella::detail
