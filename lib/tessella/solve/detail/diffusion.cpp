#include "tessella/solve/detail/diffusion.hpp"

#include <algorithm>
#include <utility>

#include "tessella/arrays/detail/copy.hpp"
#include "tessella/arrays/detail/statistics.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/solve/detail/conjugate_gradients.hpp"
#include "tessella/solve/detail/seams.hpp"
#include "tessella/solve/detail/system.hpp"

namespace tessella::detail {
namespace {

/// With a gap, so that the vectors' cache sets differ.
std::size_t vector_bytes(Index cells, Index margin) {
  return aligned((cells + 2 * margin) * sizeof(double)) + 5 * alignment;
}

Index margin_of(const Partition* partition) {
  return partition == nullptr ? 0 : volume(partition->split.shape) / partition->split.shape[partition->split.axis];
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

std::size_t diffusion_workspace(const Space& space, Index cells, const Partition* partition) {
  const int vectors = System::vectors + (partition != nullptr ? 1 : 0);
  return vectors * vector_bytes(cells, margin_of(partition)) + statistics_workspace(space);
}

SolveResult solve_diffusion(const Space& space, const Diffusion& problem, const Array& out, std::byte* workspace) {
  check_diffusion(problem);
  require_same_shape(problem.conductivity, out);
  require_same_shape(problem.source, out);
  const Partition* partition = problem.partition.get();
  if (partition == nullptr && out.box.empty()) return {};

  const Order order = partition != nullptr ? partition->split.order : memory_order(out);
  const Index3 shape = partition != nullptr ? partition->split.shape : out.box.end;
  const int length_exponent = std::ilogb(*std::min_element(problem.spacing.end() - out.rank, problem.spacing.end()));
  Spacing spacing{1, 1, 1};
  for (int axis = 3 - out.rank; axis < 3; ++axis) spacing[axis] = std::ldexp(problem.spacing[axis], -length_exponent);
  spacing = order(spacing);
  const Index margin = margin_of(partition);
  const auto next = [&] {
    auto* first = reinterpret_cast<double*>(std::exchange(workspace, workspace + vector_bytes(out.box.size(), margin)));
    // Beyond the grid's ends the margins stay 0.
    for (double* plane : {first, first + margin + out.box.size()})
      fill_cells(space, packed_array(plane, Type::float64, 1, {{}, {1, 1, margin}}), 0);
    return first + margin;
  };
  System system{problem.start.in_order(order),
                problem.conductivity.in_order(order),
                problem.source.in_order(order),
                make_edges(problem.rules, shape, problem.spacing).in_order(order),
                order(out.box),
                partition,
                partition != nullptr ? order.inverse().logical[partition->split.axis] : -1,
                {spacing[0], spacing[1], spacing[2]},
                packed_array(nullptr, Type::float64, 3, {{}, order(shape)}).stride,
                {next(), next(), next()},
                next(),
                next(),
                next(),
                next(),
                {next(), next(), next()},
                reinterpret_cast<Index*>(next()),
                nullptr};
  if (partition != nullptr) {
    double* conductivity = next();
    if (problem.conductivity.stride != Index3{}) {
      copy_cells(space, problem.conductivity, system.padded(conductivity).piece(out.box));
      system.fill_margins(conductivity);
      system.conductivity = system.padded(conductivity).in_order(order);
    }
  }

  system.scratch = workspace;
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
  copy_cells(space, packed_array(system.solution, Type::float64, out.rank, out.box, order), out);
  return result;
}

}  // namespace tessella::detail
