#include "tessella/solve/detail/system.hpp"

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/regions/detail/components/union_find.hpp"
#include "tessella/solve/detail/cells.hpp"
#include "tessella/solve/detail/seams.hpp"

namespace tessella::detail {
namespace {

// Until the iteration begins, work[0] marks anchored roots.

struct Equations : Cells {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index i = place(cell);
    double diagonal = 0;
    double sum = k_at(cell) > 0 ? std::ldexp(read(source, cell), source_exponent) * volume_fraction(cell, -1) : 0;
    double fixed = 0;
    for (int axis = 0; axis < 3; ++axis) {
      links[axis][i] = link(cell, axis);
      diagonal += links[axis][i] + link(beside(cell, axis, 0), axis);
      for (int side = 0; side < 2; ++side) {
        const FaceLaw face = law(cell, axis, side);
        fixed += face.slope;
        sum += face.inflow;
      }
    }
    scale[i] = diagonal + fixed > 0 ? 1 / std::sqrt(diagonal + fixed) : 0;
    right[i] = sum;
    work[0][i] = fixed;
    regions[i] = i;
  }
};

struct Unite : Cells {
  UnionFind<Index> sets;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (links[axis][place(cell)] != 0 && own.contains(beside(cell, axis, 1)))
        sets.unite(place(cell), place(beside(cell, axis, 1)));
    }
  }
};

/// Leaves each cell's root in `solution`, which no search reads.
struct FindAnchors : Cells {
  UnionFind<Index> sets;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index top = sets.find(place(cell));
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

/// How far a floating region's sum, in work[0], exceeds what rounding explains. `correction` has its sum without signs.
struct ExcessSource : Cells {
  double noise;      ///< in any cell
  double precision;  ///< of the sources

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index i = place(cell);
    const Index region = regions[i];
    correction[i] =
        region == anchored ? 0 : std::abs(work[0][region]) - precision * correction[i] - noise * work[1][region];
  }
};

struct Volumes : Cells {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    work[2][place(cell)] = volume_fraction(cell, -1);
  }
};

/// Gives each cell its region's sum, in `correction`.
struct TakeRegionSums : Cells {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index region = regions[place(cell)];
    correction[place(cell)] = region == anchored ? 0 : work[0][region];
  }
};

/// `correction` has the regions' volumes.
struct RemoveMeans : Cells {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    if (const Index region = regions[place(cell)]; region != anchored)
      right[place(cell)] -= volume_fraction(cell, -1) * (work[0][region] / correction[place(cell)]);
  }
};

struct Scale : Cells {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index i = place(cell);
    for (int axis = 0; axis < 3; ++axis) links[axis][i] *= scale[i] * scale[place(beside(cell, axis, 1))];
    solution[i] = correction[i] = 0;
  }
};

struct TakeGuess : Cells {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    solution[place(cell)] = regions[place(cell)] == anchored ? read(start, cell) - reference : 0;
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
      const Index stride = padded.stride[axis];
      const Index round = (is_cut(axis) ? -1 : edges.axes[axis].length - 1) * stride;
      const Index before = at_face(cell, axis, 0) ? i + round : i - stride;
      const Index after = at_face(cell, axis, 1) ? i - round : i + stride;
      sum -= links[axis][before] * x[before] + links[axis][i] * x[after];
    }
    y[i] = sum;
  }
};

struct Shortfall : Cells {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Index i = place(cell);
    solution[i] = (solution[i] + (regions[i] == anchored ? reference : 0)) + scale[i] * correction[i];
    work[2][i] = read(start, cell) - solution[i];
  }
};

struct RestoreMeans : Cells {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    if (const Index region = regions[place(cell)]; region != anchored)
      solution[place(cell)] += work[0][region] / work[1][region];
  }
};

void sum_regions(const Space& space, const System& system, const Seams& seams) {
  const Index count = system.span();
  fill_cells(space, vector_of(system.work[0], count), 0);
  fill_cells(space, vector_of(system.work[1], count), 0);
  for_cells("tessella::solve", space, {{}, {1, 1, ceil_div(count, SumRegions::run)}}, {}, SumRegions{{system}, count});
  seams.all_reduce(system.work[0], std::plus());
  seams.all_reduce(system.work[1], std::plus());
}

void sum_sources(const Space& space, const System& system, const Seams& seams) {
  copy_cells(space, vector_of(system.right, system.span()), vector_of(system.work[2], system.span()));
  sum_regions(space, system, seams);
}

void choose_units(const Space& space, System& system) {
  const Statistics k = survey(space, system, Quantity::conductivity);
  if (!k.finite() || k.least < 0) fail("a conductivity is negative or not finite");
  const int exponent = k.most > 0 ? std::clamp(std::ilogb(k.most), -1000, 1000) : 0;
  system.conductivity_factor = std::ldexp(1.0, -exponent);
  system.source_exponent -= exponent;

  const double low = survey(space, system, Quantity::lowest_face).least;
  const double high = survey(space, system, Quantity::highest_face).most;
  if (!(low <= high)) return;
  system.reference = low / 2 + high / 2;
  system.face_range = high - low;
  for (AxisEdges& edge : system.edges.axes) {
    if (is_fixed(edge.low)) edge.low_value -= system.reference;
    if (is_fixed(edge.high)) edge.high_value -= system.reference;
  }
}

/// In a region without a fixed face, a steady state needs sources that add up to 0.
void balance_sources(const Space& space, const System& system, const Seams& seams, const Diffusion& problem) {
  const Statistics sources = survey(space, system, Quantity::source);
  if (!sources.finite()) fail("the source or a boundary value is not finite, or too large beside the conductivity");
  if (sources.most == 0) return;
  if (problem.net_source == NetSource::fail) {
    sum_regions(space, system, seams);
    on_grid(space, TakeRegionSums{{system}});
    sum_sources(space, system, seams);
    const double terms = std::ldexp(problem.source_terms, system.source_exponent);
    const double noise = 1e-14 * std::max(sources.most, terms);
    on_grid(space, ExcessSource{{system}, noise, problem.single_source ? 1e-6 : 1e-9});
    if (survey(space, system, Quantity::excess_source).most > 0) {
      fail(
          "there is no solution: a region has no fixed face, so its net source cannot flow away; give it a dirichlet "
          "face, or remove the source's mean, which may be only rounding, with 'net_source: drop'");
    }
  }
  on_grid(space, Volumes{{system}});
  sum_regions(space, system, seams);
  on_grid(space, TakeRegionSums{{system}});
  // The second round removes the rounding of the first.
  for (int round = 0; round < 2; ++round) {
    sum_sources(space, system, seams);
    on_grid(space, RemoveMeans{{system}});
  }
}

}  // namespace

void System::fill_ghosts(double* vector, const std::function<void()>& meanwhile) const {
  const Array cells = cells_of(vector).in_order(edges.order.inverse());
  exchange->run({&cells, 1}, {&cells, 1}, meanwhile);
}

void System::mark_own_cells(bool* memory) {
  if (span() == own.size()) return;
  const Array marks{memory, Type::boolean, 3, padded.box, padded.stride};
  fill_cells(grid->space(), marks, 0);
  fill_cells(grid->space(), marks.piece(own), 1);
  is_own = marks.at<bool>(own.begin);
}

void System::share_conductivity(double* memory) {
  const Array cells = padded.with_data(memory);
  copy_cells(grid->space(), conductivity, cells.piece(own));
  fill_ghosts(cells.at<double>(own.begin));
  conductivity = cells;
}

Seams assemble(const Space& space, System& system, const Diffusion& problem) {
  choose_units(space, system);
  if (system.is_own != nullptr)
    fill_cells(space, packed_array(system.regions, Type::int64, 1, {{}, {1, 1, system.span()}}), System::anchored);
  on_grid(space, Equations{{system}});
  const UnionFind<Index> sets{Line<Index>(system.regions, system.span())};
  on_grid(space, Unite{{system}, sets});
  on_grid(space, FindAnchors{{system}, sets});
  Seams seams = seams_of(space, system);
  seams.all_reduce(system.work[0], std::plus());
  on_grid(space, NameRegions{{system}});
  balance_sources(space, system, seams, problem);
  system.fill_ghosts(system.scale);
  on_grid(space, Scale{{system}});
  for (double* links : system.links) system.fill_ghosts(links);
  return seams;
}

void multiply(const Space& space, const System& system, double* x, double* y) {
  const auto on_box = [&](const Box3& box) { for_cells("tessella::solve", space, box, {}, Multiply{{system}, x, y}); };
  if (system.grid->comm().alone()) return on_box(system.own);
  const Box3 inner = widened(system.own, system.padded.box.begin - system.own.begin);
  const auto interior = [&] { on_box(inner); };
  system.fill_ghosts(x, std::cref(interior));
  for (const Box3& border : outside_of(system.own, inner)) on_box(border);
}

void take_guess(const Space& space, const System& system) { on_grid(space, TakeGuess{{system}}); }

void finish(const Space& space, const System& system, const Seams& seams) {
  on_grid(space, Shortfall{{system}});
  sum_regions(space, system, seams);
  on_grid(space, RestoreMeans{{system}});
}

}  // namespace tessella::detail
