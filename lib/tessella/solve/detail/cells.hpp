#pragma once

#include "tessella/core/detail/exec/cells.hpp"
#include "tessella/solve/detail/system.hpp"

// The finite volumes, as the solver's kernels see them.
namespace tessella::detail {

/// The outward flux of an outer face, for each unit of volume, is slope × (u - value) - inflow.
struct FaceLaw {
  double slope;
  double value;
  double inflow;
};

struct Cells : System {
  KOKKOS_FORCEINLINE_FUNCTION static double read(const Array& array, const Index3& cell) {
    return load_as<double>(array.data, array.type, array.offset(cell));
  }
  KOKKOS_FORCEINLINE_FUNCTION double k_at(const Index3& cell) const {
    return read(conductivity, cell) * conductivity_factor;
  }
  KOKKOS_FORCEINLINE_FUNCTION Index place(const Index3& cell) const { return dot(cell - own.begin, padded.stride); }
  /// Whether the vectors have ghosts on that axis. If not, a periodic one wraps within the block.
  KOKKOS_FORCEINLINE_FUNCTION bool is_cut(int axis) const { return padded.box.begin[axis] < own.begin[axis]; }
  KOKKOS_FORCEINLINE_FUNCTION bool at_face(const Index3& cell, int axis, int side) const {
    return cell[axis] == (side == 0 ? 0 : edges.axes[axis].length - 1);
  }
  KOKKOS_FORCEINLINE_FUNCTION Index3 beside(Index3 cell, int axis, int side) const {
    const Index step = at_face(cell, axis, side) && !is_cut(axis) ? 1 - edges.axes[axis].length : 1;
    cell[axis] += side == 0 ? -step : step;
    return cell;
  }

  /// The host program's ghost cell behind an outer face.
  KOKKOS_FORCEINLINE_FUNCTION static Index3 beyond(Index3 cell, int axis, int side) {
    cell[axis] += side == 0 ? -1 : 1;
    return cell;
  }

  /// A mirror cuts its cells in half, which keeps the system symmetric. This is the part left, ignoring one axis.
  KOKKOS_FORCEINLINE_FUNCTION double volume_fraction(const Index3& cell, int without) const {
    double part = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const AxisEdges& edge = edges.axes[axis];
      const bool cut =
          (edge.low == Rule::mirror && at_face(cell, axis, 0)) || (edge.high == Rule::mirror && at_face(cell, axis, 1));
      if (cut && axis != without && edge.length > 1) part /= 2;
    }
    return part;
  }

  KOKKOS_FORCEINLINE_FUNCTION double conductance(const Index3& cell, const Index3& other, int axis) const {
    const double a = k_at(cell);
    const double b = k_at(other);
    return a > 0 && b > 0 ? 2 * a * (b / (a + b)) * volume_fraction(cell, axis) / (spacing[axis] * spacing[axis]) : 0;
  }

  KOKKOS_FORCEINLINE_FUNCTION double link(const Index3& cell, int axis) const {
    if ((cell[axis] < 0 || at_face(cell, axis, 1)) &&
        (edges.axes[axis].high != Rule::periodic || edges.axes[axis].length == 1))
      return 0;
    return conductance(cell, beside(cell, axis, 1), axis);
  }

  KOKKOS_FORCEINLINE_FUNCTION FaceLaw law(const Index3& cell, int axis, int side) const {
    if (!at_face(cell, axis, side)) return {};
    const AxisEdges& edge = edges.axes[axis];
    if (edge.rule(side == 1) == Rule::ghosts) {
      const Index3 ghost = beyond(cell, axis, side);
      const double slope = conductance(cell, ghost, axis);
      return {slope, slope > 0 ? read(start, ghost) - reference : 0, 0};
    }
    // The flux is k (u - ghost) / h², for a ghost whose image is the cell itself.
    const FaceMap<double> face = edge.map(side == 1);
    const double whole = k_at(cell) * volume_fraction(cell, axis) / (spacing[axis] * spacing[axis]);
    const double slope = (1 - face.factor) * whole;
    return {slope, slope > 0 ? face.shift / (1 - face.factor) : 0, whole * face.slope};
  }

  /// What leaves through an outer face that is fixed.
  KOKKOS_FORCEINLINE_FUNCTION double drain(const Index3& cell, int axis, int side) const {
    const FaceLaw outer = law(cell, axis, side);
    const Index i = place(cell);
    return outer.slope > 0 ? outer.slope * ((solution[i] - outer.value) + scale[i] * correction[i]) : 0;
  }
  /// What leaves for a neighbour, which finds exactly the opposite.
  KOKKOS_FORCEINLINE_FUNCTION double flow(const Index3& cell, int axis, int side) const {
    const Index3 other = beside(cell, axis, side);
    const double across = link(side == 0 ? other : cell, axis);
    const Index i = place(cell);
    const Index j = place(other);
    return across > 0 ? across * ((solution[i] - solution[j]) + (scale[i] * correction[i] - scale[j] * correction[j]))
                      : 0;
  }
};

template <class Kernel>
void on_grid(const Space& space, const Kernel& kernel) {
  for_cells("tessella::solve", space, kernel.own, {}, kernel);
}

}  // namespace tessella::detail
