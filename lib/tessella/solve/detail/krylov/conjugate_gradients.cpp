#include "tessella/solve/detail/krylov/conjugate_gradients.hpp"

#include "tessella/core/detail/text.hpp"
#include "tessella/solve/detail/krylov/line_search.hpp"

// Flexible conjugate gradients (Notay, 2000), which keep each step conjugate to the last whatever the preconditioner
// does. Each iteration takes the true residual, so no recurrence can drift.
namespace tessella::detail::solver {
namespace {

/// The patience for an imbalance that is hardly more than rounding.
constexpr Index patience_at_rounding = 20;

/// Starts flat, and goes towards the first guess as far as that lowers the error. So a bad guess costs nothing.
void start(const System& system, const KrylovVectors& vectors) {
  const auto& [residual, correction, direction] = vectors;
  system.volumes().resources.fill(direction, 0.0);
  system.start();
  system.balance(residual);
  system.aim_at_guess(correction);
  const Step step = best_step(system.products(correction, direction, residual), 0);
  if (step.energy > 0 && std::isfinite(step.energy)) system.advance(step.a, correction, 0, direction);
}

[[noreturn]] void give_up(Index iterations, const Verdict& now, double tolerance, const char* advice) {
  fail("solve did not converge: after ", iterations, " iterations the residual is ", rounded(now.residual()),
       now.residual() > tolerance ? text(", above the tolerance ", tolerance)
                                  : text(", but weak links or small fluxes need ", rounded(now.goal / now.throughput)),
       "; ", advice);
}

}  // namespace

SolveResult conjugate_gradients(const System& system, const Preconditioner& preconditioner, const StoppingRule& rule,
                                const Load& load, const KrylovVectors& vectors) {
  const auto& [residual, correction, direction] = vectors;
  start(system, vectors);
  Step step;
  double to_halve = highest<double>;
  for (Index iterations = 0, halved_at = 0;; ++iterations) {
    const Verdict now = rule.judge(system, system.balance(residual), load.tolerance);
    if (now.imbalance <= now.goal) return {iterations, now.residual()};
    if (!std::isfinite(now.imbalance)) fail("the source or a boundary value is too large beside the conductivity");
    if (iterations >= load.max_iterations) give_up(iterations, now, load.tolerance, "raise max_iterations");
    if (now.imbalance < to_halve / 2) std::tie(to_halve, halved_at) = std::pair(now.imbalance, iterations);
    if (iterations - halved_at > (now.is_near_rounding ? patience_at_rounding : preconditioner.patience())) {
      if (now.residual() <= load.tolerance) return {iterations, now.residual()};
      give_up(iterations, now, load.tolerance,
              now.is_near_rounding ? "rounding allows no less, so raise the tolerance"
                                   : "the conductivities differ too much for float64");
    }
    if (iterations > 0 && load.is_interrupted && load.is_interrupted()) return {iterations, now.residual()};

    preconditioner.apply(residual, correction);
    step = best_step(system.products(correction, direction, residual), step.energy);
    system.advance(step.a, correction, step.b, direction);
  }
}

}  // namespace tessella::detail::solver
