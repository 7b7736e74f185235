#include "tessella/solve/detail/conjugate_gradients.hpp"

#include <utility>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/solve/detail/blas.hpp"

// Conjugate gradients (Hestenes and Stiefel), begun again from the true residual whenever the recurrence has drifted.
//
// By the maximum principle, a cell's imbalance flows out through the fixed faces in parts that lie between 0 and 1. So
// the sum of the imbalances bounds the error of each face's flux, and that sum over the weakest link bounds the error
// of u for each cell on the way to a fixed face. The iteration stops on those bounds, not on the size of the right
// side.
namespace tessella::detail {
namespace {

constexpr Index iterations_between_checks = 500;
constexpr double gain_between_checks = 1e-6;
/// The imbalance may be that of a step of `tolerance` times the range of u, across so many of the weakest links.
constexpr double weak_links = 100;
/// The smallest flux through a fixed face may be off by so many times `tolerance`.
constexpr double small_fluxes = 1e4;
/// The part of the flows that rounding leaves unbalanced.
constexpr double rounding = 1e-15;
/// New beginnings in a row that may gain nothing.
constexpr int most_stalls = 3;

struct Verdict {
  double imbalance;
  double throughput;
  double goal;  ///< for the imbalance

  double residual() const { return imbalance == 0 ? 0 : imbalance / throughput; }
};

class ConjugateGradients {
 public:
  ConjugateGradients(const Space& space, const System& system, double tolerance)
      : space_(space),
        system_(system),
        tolerance_(tolerance),
        weakest_(survey(space, system, Quantity::weakest_link).least) {}

  SolveResult run(Index max_iterations) {
    choose_start();
    Index iterations = 0;
    double best = highest<double>;
    for (int stalls = 0;;) {
      const Verdict now = judge();
      if (now.imbalance <= now.goal) return {iterations, now.residual()};
      if (!std::isfinite(now.imbalance)) fail("the source or a boundary value is not finite, or too large");
      if (iterations >= max_iterations) give_up(iterations, now, "raise max_iterations");
      if (has_drifted()) {
        stalls = now.imbalance < best / 2 ? 0 : stalls + 1;
        best = lesser(best, now.imbalance);
        if (stalls > 0 && now.residual() <= tolerance_) return {iterations, now.residual()};
        if (stalls == most_stalls)
          give_up(iterations, now,
                  now.residual() < 1e-3 ? "rounding allows no less, so raise the tolerance"
                                        : "the conductivities differ too much for float64");
        begin_again(now.imbalance);
      }
      iterations += iterate(greater(now.goal / now.imbalance / 2, gain_between_checks),
                            lesser(iterations_between_checks, max_iterations - iterations));
    }
  }

 private:
  Array vector(double* cells) const { return vector_of(cells, count_); }
  double dot(const double* a, const double* b) const { return system_.grid->sum(dot_product(space_, a, b, count_)); }
  double imbalance() const {
    settle(space_, system_);
    return survey(space_, system_, Quantity::imbalance).sum;
  }

  /// The first guess, unless the middle of the faces' values is no worse.
  void choose_start() const {
    const double without = imbalance();
    take_guess(space_, system_);
    if (imbalance() < without) return;
    for (double* part : {system_.solution, system_.correction}) fill_cells(space_, vector(part), 0);
  }

  double least_flux() const {
    double least = highest<double>;
    for (int face = 0; face < 6; ++face) {
      const AxisEdges& edge = system_.edges.axes[face / 2];
      if (!is_fixed(face % 2 == 0 ? edge.low : edge.high)) continue;
      if (const double flux = std::abs(face_flux(space_, system_, face / 2, face % 2)); flux > 0)
        least = lesser(least, flux);
    }
    return least;
  }

  Verdict judge() const {
    const double unbalanced = imbalance();
    if (unbalanced == 0) return {};
    const Statistics u = survey(space_, system_, Quantity::solution);
    const double weak_flow = weakest_ * greater(u.most - u.least, system_.face_range);
    // Any open path carries more than this; a blocked sample carries nothing to compare with.
    const double least_flow = weak_flow / static_cast<double>(u.cells);
    const double throughput = greater(survey(space_, system_, Quantity::throughput).sum, least_flow);
    const double for_fluxes = tolerance_ * throughput;
    const double for_details = tolerance_ * lesser(weak_links * weak_flow, small_fluxes * least_flux());
    if (for_details >= for_fluxes) return {unbalanced, throughput, for_fluxes};
    const double reachable = rounding * survey(space_, system_, Quantity::traffic).sum;
    return {unbalanced, throughput, lesser(for_fluxes, greater(for_details, reachable))};
  }

  bool has_drifted() const {
    if (!(squares_ > 0)) return true;
    true_residual(space_, system_, unit_);
    scale_and_add(space_, -1, residual_, 1, product_, count_);
    return !(dot(product_, product_) < squares_ / 4);
  }

  void begin_again(double unit) {
    unit_ = unit;
    true_residual(space_, system_, unit_);
    for (double* copy : {residual_, direction_}) copy_cells(space_, vector(product_), vector(copy));
    squares_ = dot(residual_, residual_);
  }

  /// Until the residual has shrunk by `factor`. Returns the iterations.
  Index iterate(double factor, Index most) {
    const double enough = squares_ * factor * factor;
    for (Index done = 1;; ++done) {
      multiply(space_, system_, direction_, product_);
      const double curvature = dot(direction_, product_);
      if (!(curvature > 0)) {
        squares_ = 0;
        return done;
      }
      const double step = squares_ / curvature;
      scale_and_add(space_, step * unit_, direction_, 1, system_.correction, count_);
      scale_and_add(space_, -step, product_, 1, residual_, count_);
      const double before = std::exchange(squares_, dot(residual_, residual_));
      scale_and_add(space_, 1, residual_, squares_ / before, direction_, count_);
      if (squares_ <= enough || done == most) return done;
    }
  }

  [[noreturn]] void give_up(Index iterations, const Verdict& now, const char* advice) const {
    fail("solve did not converge: after ", iterations, " iterations the residual is ",
         static_cast<float>(now.residual()), ", and the tolerance ", tolerance_, " needs ",
         static_cast<float>(now.goal / now.throughput), "; ", advice);
  }

  const Space& space_;
  const System& system_;
  double tolerance_;
  double weakest_;
  Index count_ = system_.span();
  double* residual_ = system_.work[0];
  double* direction_ = system_.work[1];
  double* product_ = system_.work[2];
  double unit_ = 1;  ///< of the residual and the direction, which keeps their squares in range
  double squares_ = 0;
};

}  // namespace

SolveResult conjugate_gradients(const Space& space, const System& system, double tolerance, Index max_iterations) {
  return ConjugateGradients(space, system, tolerance).run(max_iterations);
}

}  // namespace tessella::detail
