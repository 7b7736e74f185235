#include "tessella/solve/detail/system.hpp"

#include "tessella/arrays/detail/copy.hpp"
#include "tessella/core/detail/cells.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/solve/detail/seams.hpp"

namespace tessella::detail {
namespace {

/// The outward flux of an outer face, for each unit of volume, is slope × u - offset.
struct FaceLaw {
  double slope;
  double offset;
};

struct Cells : System {
  KOKKOS_FORCEINLINE_FUNCTION static double read(const Array& array, const Index3& cell) {
    return load_as<double>(array.data, array.type, array.offset(cell));
  }
  KOKKOS_FORCEINLINE_FUNCTION Index place(const Index3& cell) const { return dot(cell - own.begin, stride); }
  KOKKOS_FORCEINLINE_FUNCTION bool at_face(const Index3& cell, int axis, int side) const {
    return cell[axis] == (side == 0 ? 0 : edges.axes[axis].length - 1);
  }
  KOKKOS_FORCEINLINE_FUNCTION Index3 beside(Index3 cell, int axis, int side) const {
    const Index step = at_face(cell, axis, side) && axis != split ? 1 - edges.axes[axis].length : 1;
    cell[axis] += side == 0 ? -step : step;
    return cell;
  }

  /// A mirror cuts its cells in half, which keeps the system symmetric. This is their share, but for one axis.
  KOKKOS_FORCEINLINE_FUNCTION double share(const Index3& cell, int without) const {
    double part = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const AxisEdges& edge = edges.axes[axis];
      const bool cut =
          (edge.low == Rule::mirror && at_face(cell, axis, 0)) || (edge.high == Rule::mirror && at_face(cell, axis, 1));
      if (cut && axis != without && edge.length > 1) part /= 2;
    }
    return part;
  }

  KOKKOS_FORCEINLINE_FUNCTION double link(const Index3& cell, int axis) const {
    if ((cell[axis] < 0 || at_face(cell, axis, 1)) &&
        (edges.axes[axis].high != Rule::periodic || edges.axes[axis].length == 1))
      return 0;
    const double a = read(conductivity, cell);
    const double b = read(conductivity, beside(cell, axis, 1));
    return a > 0 && b > 0 ? 2 * a * (b / (a + b)) * share(cell, axis) / (spacing[axis] * spacing[axis]) : 0;
  }

  KOKKOS_FORCEINLINE_FUNCTION FaceLaw law(const Index3& cell, int axis, int side) const {
    if (!at_face(cell, axis, side)) return {};
    const AxisEdges& edge = edges.axes[axis];
    const Rule rule = side == 0 ? edge.low : edge.high;
    const double value = side == 0 ? edge.low_value : edge.high_value;
    const double whole = read(conductivity, cell) * share(cell, axis) / (spacing[axis] * spacing[axis]);
    if (rule == Rule::neumann) return {0, whole * value};
    const double slope = rule == Rule::dirichlet ? 2 * whole : (rule == Rule::constant ? whole : 0);
    return {slope, slope > 0 ? slope * value : 0};
  }

  KOKKOS_FORCEINLINE_FUNCTION Index root(Index cell) const {
    volatile Index* parents = regions;
    for (Index parent = parents[cell]; parent != cell; parent = parents[cell]) {
      const Index above = parents[parent];
      if (above != parent) parents[cell] = above;  // a race only shortens the path less
      cell = above;
    }
    return cell;
  }
};

// Until the iteration begins, work[0] marks anchored roots and work[1] holds the verdict on the conductivity.

struct Equations : Cells {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index i = place(cell);
    const double k = read(conductivity, cell);
    if (!(k >= 0 && k < highest<double>)) *work[1] = 1;
    double diagonal = 0;
    double sum = k > 0 ? read(source, cell) * share(cell, -1) : 0;
    double fixed = 0;
    for (int axis = 0; axis < 3; ++axis) {
      links[axis][i] = link(cell, axis);
      diagonal += links[axis][i] + link(beside(cell, axis, 0), axis);
      for (int side = 0; side < 2; ++side) {
        const FaceLaw face = law(cell, axis, side);
        fixed += face.slope;
        sum += face.offset;
      }
    }
    scale[i] = diagonal + fixed > 0 ? 1 / std::sqrt(diagonal + fixed) : 0;
    right[i] = sum;
    work[0][i] = fixed;
    regions[i] = i;
  }
};

struct Unite : Cells {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (links[axis][place(cell)] == 0 || !own.contains(beside(cell, axis, 1))) continue;
      for (Index a = root(place(cell)), b = root(place(beside(cell, axis, 1))); a != b; a = root(a), b = root(b)) {
        if (Kokkos::atomic_compare_exchange(regions + greater(a, b), greater(a, b), lesser(a, b)) == greater(a, b))
          break;
      }
    }
  }
};

/// Leaves each cell's root in `solution`, which no search reads.
struct FindAnchors : Cells {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index top = root(place(cell));
    solution[place(cell)] = static_cast<double>(top);
    if (work[0][place(cell)] > 0) work[0][top] = 1;
  }
};

struct NameRegions : Cells {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const auto top = static_cast<Index>(solution[place(cell)]);
    regions[place(cell)] = work[0][top] > 0 ? anchored : top;
  }
};

/// Adds the values in work[2] to work[0], and their number to work[1], at the place of each region that floats.
struct SumRegions : Cells {
  static constexpr Index run = 64;
  Index count;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const Index end = lesser(count, (thread[2] + 1) * run);
    double sum = 0;
    double cells = 0;
    for (Index i = thread[2] * run; i < end; ++i) {
      if (regions[i] == anchored) continue;
      sum += work[2][i];
      ++cells;
      if (i + 1 < end && regions[i + 1] == regions[i]) continue;
      Kokkos::atomic_add(work[0] + regions[i], sum);
      Kokkos::atomic_add(work[1] + regions[i], cells);
      sum = cells = 0;
    }
  }
};

struct Scale : Cells {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index i = place(cell);
    const Index region = regions[i];
    for (int axis = 0; axis < 3; ++axis) links[axis][i] *= scale[i] * scale[place(beside(cell, axis, 1))];
    right[i] = scale[i] > 0 ? scale[i] * (right[i] - (region == anchored ? 0 : work[0][region] / work[1][region])) : 0;
    const double first = read(start, cell);
    solution[i] = region == anchored && std::abs(first) < highest<double> ? first / scale[i] : 0;
  }
};

struct Multiply : Cells {
  const double* x;
  double* y;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index i = place(cell);
    double sum = x[i];
    TESSELLA_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const Index round = (axis == split ? -1 : edges.axes[axis].length - 1) * stride[axis];
      const Index before = at_face(cell, axis, 0) ? i + round : i - stride[axis];
      const Index after = at_face(cell, axis, 1) ? i - round : i + stride[axis];
      sum -= links[axis][before] * x[before] + links[axis][i] * x[after];
    }
    y[i] = sum;
  }
};

struct Unscale : Multiply {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index i = place(cell);
    y[i] = scale[i] > 0 ? x[i] / scale[i] : 0;
  }
};

struct Shortfall : Cells {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index i = place(cell);
    solution[i] *= scale[i];
    work[2][i] = read(start, cell) - solution[i];
  }
};

struct RestoreMeans : Cells {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    if (const Index region = regions[place(cell)]; region != anchored)
      solution[place(cell)] += work[0][region] / work[1][region];
  }
};

struct Fluxes : Cells {
  Array face;
  int axis, side;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const double u = solution[place(cell)];
    const Index3 other = beside(cell, axis, side);
    const FaceLaw outer = law(cell, axis, side);
    const double across = link(side == 0 ? other : cell, axis);
    const double flux = (outer.slope > 0 ? outer.slope * u : 0) - outer.offset +
                        (across > 0 ? across * (u - solution[place(other)]) : 0);
    *face.at<double>(cell) = flux * spacing[0] * spacing[1] * spacing[2];
  }
};

struct Pick : Picks {
  bool back;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    double& value = values[places[thread[2]]];
    (back ? value : picked[thread[2]]) = back ? picked[thread[2]] : value;
  }
};

template <class Kernel>
void on_grid(const Space& space, const Kernel& kernel) {
  for_cells("tessella::solve", space, kernel.own, {}, kernel);
}

Array vector_of(double* cells, Index count) { return packed_array(cells, Type::float64, 1, {{}, {1, 1, count}}); }

void sum_regions(const Space& space, const System& system, const Seams& seams) {
  const Index count = system.own.size();
  fill_cells(space, vector_of(system.work[0], count), 0);
  fill_cells(space, vector_of(system.work[1], count), 0);
  for_cells("tessella::solve", space, {{}, {1, 1, ceil_div(count, SumRegions::run)}}, {}, SumRegions{{system}, count});
  seams.add_up(system.work[0]);
  seams.add_up(system.work[1]);
}

}  // namespace

Array System::padded(double* vector) const {
  Box3 box = own;
  --box.begin[split];
  ++box.end[split];
  return Array{vector - margin(), Type::float64, 3, box, stride}.in_order(edges.order.inverse());
}

void System::fill_margins(double* vector, const std::function<void()>& meanwhile) const {
  if (partition != nullptr) partition->fill_margins(padded(vector), edges.axes[split].low == Rule::periodic, meanwhile);
}

double System::total(double own_part) const {
  if (partition != nullptr) partition->add_up({&own_part, 1});
  return own_part;
}

Seams assemble(const Space& space, const System& system) {
  const Index count = system.own.size();
  double refused = 0;
  space.upload(system.work[1], &refused, sizeof refused);
  on_grid(space, Equations{{system}});
  space.download(&refused, system.work[1], sizeof refused);
  if (system.total(refused) != 0) fail("a conductivity is negative or not finite");
  on_grid(space, Unite{{system}});
  on_grid(space, FindAnchors{{system}});
  Seams seams(space, system);
  seams.add_up(system.work[0]);
  on_grid(space, NameRegions{{system}});
  copy_cells(space, vector_of(system.right, count), vector_of(system.work[2], count));
  sum_regions(space, system, seams);
  system.fill_margins(system.scale);
  on_grid(space, Scale{{system}});
  if (system.split >= 0) system.fill_margins(system.links[system.split]);
  return seams;
}

void multiply(const Space& space, const System& system, double* x, double* y) {
  const auto on_box = [&](const Box3& box) { for_cells("tessella::solve", space, box, {}, Multiply{{system}, x, y}); };
  if (system.split < 0) return on_box(system.own);
  Box3 inner = system.own;
  ++inner.begin[system.split];
  --inner.end[system.split];
  system.fill_margins(x, [&] { on_box(inner); });
  for (const Box3& rim : outside_of(system.own, inner)) on_box(rim);
}

void unscale(const Space& space, const System& system, const double* x, double* y) {
  on_grid(space, Unscale{{{system}, x, y}});
}

void finish(const Space& space, const System& system, const Seams& seams) {
  on_grid(space, Shortfall{{system}});
  sum_regions(space, system, seams);
  on_grid(space, RestoreMeans{{system}});
  system.fill_margins(system.solution);
}

void pick(const Space& space, const Picks& picks, Index count, bool back) {
  for_cells("tessella::solve", space, {{}, {1, 1, count}}, {}, Pick{picks, back});
}

Index face_fluxes(const Space& space, const System& system, int axis, int side) {
  Box3 face = system.edges.box();
  face.begin[axis] = side == 0 ? 0 : face.end[axis] - 1;
  face.end[axis] = face.begin[axis] + 1;
  face = intersection(face, system.own);
  for_cells("tessella::solve", space, face, {},
            Fluxes{{system}, packed_array(system.work[0], Type::float64, 3, face), axis, side});
  return face.size();
}

}  // namespace tessella::detail
