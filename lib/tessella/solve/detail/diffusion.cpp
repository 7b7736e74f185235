#include "tessella/solve/detail/diffusion.hpp"

#include <algorithm>
#include <utility>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/arrays/detail/reduce/statistics.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/distributed/detail/halos.hpp"
#include "tessella/solve/detail/conjugate_gradients.hpp"
#include "tessella/solve/detail/seams.hpp"
#include "tessella/solve/detail/system.hpp"

namespace tessella::detail {
namespace {

constexpr Index3 one_cell{1, 1, 1};

/// A host program's arrays are the one block of their interior.
Distribution distribution_of(const Space& space, const Diffusion& problem, const GhostCells& ghosts) {
  if (problem.distribution) return *problem.distribution;
  const Array inner = problem.start.piece(ghosts.interior());
  return {{{}, space}, {inner.box.extents(), memory_order(inner), one_cell}};
}

Array padded_vector(const Distribution& grid) {
  const Box3 box = widened(grid.own(), ghost_width(grid.own(), one_cell, grid.shape()));
  return packed_array(nullptr, Type::float64, 3, box, grid.order());
}

}  // namespace

void check_diffusion(const Diffusion& problem) {
  if (has_rule(problem.rules, Rule::ignore))
    fail("the boundary 'ignore' is for morphology; for a closed face, use reflect");
  if (!(problem.tolerance > 0 && problem.tolerance < 1))
    fail("the tolerance lies between 0 and 1, but it is ", problem.tolerance);
  if (problem.max_iterations < 1) fail("max_iterations is at least 1, not ", problem.max_iterations);
  for (const auto& axis : problem.rules) {
    if (!std::isfinite(axis[0].value) || !std::isfinite(axis[1].value)) fail("a boundary value is not finite");
  }
  for (const double spacing : problem.spacing) {
    if (!(spacing > 0) || std::isinf(spacing)) fail("a spacing is positive and finite, not ", spacing);
  }
}

DiffusionSolver::DiffusionSolver(const Space& space, const Diffusion& problem)
    : ghosts_(problem.rules, problem.start.moved_to({})),
      grid_(distribution_of(space, problem, ghosts_)),
      padded_(padded_vector(grid_)),
      exchange_(plan_ghost_exchange(grid_, Type::float64,
                                    halo_of(one_cell, make_edges(problem.rules, grid_.shape()), false))) {
  ghosts_.require_reach(grown(no_reach, 1));
  constexpr std::size_t gap = 5 * alignment;  // so that the vectors' cache sets differ
  vectors_ = arena_.take_each(System::vectors, padded_.bytes() + gap);
  if (!grid_.comm().alone()) {
    conductivity_ = arena_.take(padded_.bytes());
    mask_ = arena_.take(padded_.box.size());
  }
  arena_.lend(statistics_workspace(space));
}

System DiffusionSolver::system_of(const Diffusion& problem, std::byte* workspace) const {
  const Order& order = grid_.order();
  const Box3 own = grid_.own();
  // Ghosts get negative indices.
  const auto placed = [&](const Array& array) {
    return (ghosts_.any() ? array.moved_to(Index3{} - ghosts_.interior().begin) : array).in_order(order);
  };
  const Array padded = padded_.in_order(order);
  int taken = 0;
  const auto next = [&] {
    const Array vector = padded.with_data(vectors_.in(workspace, taken++));
    if (padded_.box != own) fill_cells(grid_.space(), vector, 0);  // which the ghosts beyond the grid's faces stay
    return vector.at<double>(order(own.begin));
  };
  const Array source = problem.distribution ? problem.source : ghosts_.interior_of(problem.source).moved_to({});
  return {.start = placed(problem.start),
          .conductivity = placed(problem.conductivity),
          .source = source.in_order(order),
          .edges = make_edges(problem.rules, grid_.shape(), problem.spacing).in_order(order),
          .own = order(own),
          .padded = padded,
          .grid = &grid_,
          .exchange = &exchange_,
          .links = {next(), next(), next()},
          .scale = next(),
          .right = next(),
          .solution = next(),
          .correction = next(),
          .work = {next(), next(), next()},
          .regions = reinterpret_cast<Index*>(next()),
          .scratch = arena_.scratch(workspace)};
}

SolveResult DiffusionSolver::solve(const Diffusion& problem, const Array& out, std::byte* workspace) const {
  check_diffusion(problem);
  require_same_shape(problem.conductivity, out);
  const Space& space = grid_.space();
  const Order& order = grid_.order();
  System system = system_of(problem, workspace);
  if (volume(grid_.shape()) == 0) return {};
  if (!grid_.comm().alone()) {
    system.mark_own_cells(mask_.in<bool>(workspace));
    system.share_conductivity(conductivity_.in<double>(workspace));
  }
  const int length_exponent = std::ilogb(*std::min_element(problem.spacing.end() - out.rank, problem.spacing.end()));
  for (int axis = 3 - out.rank; axis < 3; ++axis)
    system.spacing[order.inverse().logical[axis]] = std::ldexp(problem.spacing[axis], -length_exponent);
  system.source_exponent = 2 * length_exponent;

  const Seams seams = assemble(space, system, problem);
  SolveResult result = conjugate_gradients(space, system, problem.tolerance, problem.max_iterations);
  const long double volume = static_cast<long double>(problem.spacing[0]) * problem.spacing[1] * problem.spacing[2];
  for (int axis = 0; axis < out.rank; ++axis) {
    for (int side = 0; side < 2; ++side) {
      const double flux = face_flux(space, system, order.inverse().logical[3 - out.rank + axis], side);
      result.flux[axis][side] = static_cast<double>(std::ldexp(flux * volume, -system.source_exponent));
    }
  }
  finish(space, system, seams);
  copy_cells(space, system.cells_of(system.solution).piece(system.own),
             (ghosts_.any() ? out.piece(ghosts_.interior()) : out).in_order(order));
  return result;
}

}  // namespace tessella::detail
