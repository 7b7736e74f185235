#include "tessella/solve/detail/diffusion.hpp"

#include <utility>

#include "tessella/arrays/detail/copy.hpp"
#include "tessella/arrays/detail/statistics.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/solve/detail/blas.hpp"
#include "tessella/solve/detail/seams.hpp"
#include "tessella/solve/detail/system.hpp"

namespace tessella::detail {
namespace {

class ConjugateGradients {
 public:
  ConjugateGradients(const Space& space, const System& system)
      : space_(space), system_(system), count_(system.own.size()) {}

  SolveResult run(double tolerance, Index max_iterations) {
    const double right = std::sqrt(dot(system_.work[2], system_.work[2]));
    if (!std::isfinite(right)) fail("the source or a boundary value is not finite");
    SolveResult result;
    if (right == 0) {
      fill_cells(space_, vector(system_.solution), 0);
      return result;
    }
    // The recurrence drifts from the true residual, so each claim of convergence is checked against that.
    for (double before = highest<double>;; before = result.residual) {
      multiply(space_, system_, system_.solution, residual_);
      scale_and_add(space_, 1, system_.right, -1, residual_, count_);
      result.residual = norm(residual_) / right;
      if (result.residual <= tolerance) return result;
      if (result.iterations >= max_iterations || !(result.residual < before / 2)) {
        fail("solve did not converge: after ", result.iterations, " iterations the residual is ",
             static_cast<float>(result.residual), " of the right side, and the tolerance is ", tolerance,
             result.iterations >= max_iterations ? "; raise max_iterations"
                                                 : "; rounding allows no less, so raise the tolerance");
      }
      result.iterations +=
          iterate(result.residual * right, 0.9 * std::max(tolerance * right, 1e-15 * result.residual * right),
                  max_iterations - result.iterations);
    }
  }

 private:
  Array vector(double* cells) const { return packed_array(cells, Type::float64, 1, {{}, {1, 1, count_}}); }
  double dot(const double* a, const double* b) const { return system_.total(dot_product(space_, a, b, count_)); }

  /// Of a right side or a residual, as it is before scaling.
  double norm(const double* scaled) const {
    unscale(space_, system_, scaled, product_);
    return std::sqrt(dot(product_, product_));
  }

  /// Takes the residual's norm from `now` to `goal`. Returns the iterations.
  Index iterate(double now, double goal, Index most) {
    copy_cells(space_, vector(residual_), vector(direction_));
    double squares = dot(residual_, residual_);
    double enough = squares * std::pow(goal / now, 2);
    for (Index done = 1;; ++done) {
      multiply(space_, system_, direction_, product_);
      const double curvature = dot(direction_, product_);
      if (!(curvature > 0)) return done;
      scale_and_add(space_, squares / curvature, direction_, 1, system_.solution, count_);
      scale_and_add(space_, -squares / curvature, product_, 1, residual_, count_);
      const double before = std::exchange(squares, dot(residual_, residual_));
      if (squares <= enough) {
        now = norm(residual_);
        if (now <= goal) return done;
        enough = squares * std::pow(goal / now, 2);
      }
      if (done == most) return done;
      scale_and_add(space_, 1, residual_, squares / before, direction_, count_);
    }
  }

  const Space& space_;
  const System& system_;
  Index count_;
  double* residual_ = system_.work[0];
  double* direction_ = system_.work[1];
  double* product_ = system_.work[2];
};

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
  const Spacing spacing = order(problem.spacing);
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
                {next(), next(), next()},
                reinterpret_cast<Index*>(next())};
  if (partition != nullptr) {
    double* conductivity = next();
    if (problem.conductivity.stride != Index3{}) {
      copy_cells(space, problem.conductivity, system.padded(conductivity).piece(out.box));
      system.fill_margins(conductivity);
      system.conductivity = system.padded(conductivity).in_order(order);
    }
  }

  const Seams seams = assemble(space, system);
  SolveResult result = ConjugateGradients(space, system).run(problem.tolerance, problem.max_iterations);
  finish(space, system, seams);
  for (int axis = 0; axis < out.rank; ++axis) {
    for (int side = 0; side < 2; ++side) {
      const Index cells = face_fluxes(space, system, order.inverse().logical[3 - out.rank + axis], side);
      const Array fluxes = packed_array(system.work[0], Type::float64, 1, {{}, {1, 1, cells}});
      result.flux[axis][side] = system.total(statistics(space, fluxes, nullptr, workspace).sum);
    }
  }
  copy_cells(space, packed_array(system.solution, Type::float64, out.rank, out.box, order), out);
  return result;
}

}  // namespace tessella::detail
