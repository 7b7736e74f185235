#include "tessella/solve/detail/diffusion.hpp"

#include <utility>

#include "tessella/arrays/detail/copy.hpp"
#include "tessella/arrays/detail/statistics.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/solve/detail/blas.hpp"
#include "tessella/solve/detail/system.hpp"

namespace tessella::detail {
namespace {

class ConjugateGradients {
 public:
  ConjugateGradients(const Space& space, const System& system)
      : space_(space), system_(system), count_(system.edges.box().size()) {}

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
  double dot(const double* a, const double* b) const { return dot_product(space_, a, b, count_); }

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

std::size_t vector_bytes(Index cells) {
  return aligned(cells * sizeof(double)) + 5 * alignment;
}  // so that their cache sets differ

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

std::size_t diffusion_workspace(const Space& space, Index cells) {
  return System::vectors * vector_bytes(cells) + statistics_workspace(space);
}

SolveResult solve_diffusion(const Space& space, const Diffusion& problem, const Array& out, std::byte* workspace) {
  check_diffusion(problem);
  require_same_shape(problem.conductivity, out);
  require_same_shape(problem.source, out);
  if (out.box.empty()) return {};
  const Order order = memory_order(out);
  const Spacing spacing = order(problem.spacing);
  const auto next = [&] {
    return reinterpret_cast<double*>(std::exchange(workspace, workspace + vector_bytes(out.box.size())));
  };
  const System system{problem.start.in_order(order),
                      problem.conductivity.in_order(order),
                      problem.source.in_order(order),
                      make_edges(problem.rules, out.box.end, problem.spacing).in_order(order),
                      {spacing[0], spacing[1], spacing[2]},
                      packed_array(nullptr, Type::float64, 3, order(out.box)).stride,
                      {next(), next(), next()},
                      next(),
                      next(),
                      next(),
                      {next(), next(), next()},
                      reinterpret_cast<Index*>(next())};
  if (!assemble(space, system)) fail("a conductivity is negative or not finite");
  SolveResult result = ConjugateGradients(space, system).run(problem.tolerance, problem.max_iterations);
  finish(space, system);
  for (int axis = 0; axis < out.rank; ++axis) {
    for (int side = 0; side < 2; ++side) {
      const Index cells = face_fluxes(space, system, order.inverse().logical[3 - out.rank + axis], side);
      result.flux[axis][side] =
          statistics(space, packed_array(system.work[0], Type::float64, 1, {{}, {1, 1, cells}}), nullptr, workspace)
              .sum;
    }
  }
  copy_cells(space, packed_array(system.solution, Type::float64, out.rank, out.box, order), out);
  return result;
}

}  // namespace tessella::detail
