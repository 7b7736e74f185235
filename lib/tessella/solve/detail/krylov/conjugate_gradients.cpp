#include "tessella/solve/detail/krylov/conjugate_gradients.hpp"

#include "tessella/core/detail/text.hpp"
#include "tessella/solve/detail/krylov/line_search.hpp"

// Flexible conjugate gradients (Notay, 2000), which keep each step conjugate to the last whatever the preconditioner
// does. Each iteration takes the true residual, so no recurrence can drift.
namespace tessella::detail::solver {
namespace {

/// The patience for an imbalance that is hardly more than rounding.
constexpr Index patience_at_rounding = 20;

/// Starts from the first guess, unless the middle of the fixed values is no worse.
Balance start(const System& system, const Vector& residual) {
  system.start(true);
  const double with_guess = system.balance(residual).imbalance;
  system.start(false);
  if (const Balance without = system.balance(residual); !(with_guess < without.imbalance)) return without;
  system.start(true);
  return system.balance(residual);
}

[[noreturn]] void give_up(Index iterations, const Verdict& now, double tolerance, const char* advice) {
  fail("solve did not converge: after ", iterations, " iterations the residual is ", static_cast<float>(now.residual()),
       ", and the tolerance ", tolerance, " needs ", static_cast<float>(now.goal / now.throughput), "; ", advice);
}

}  // namespace

SolveResult conjugate_gradients(const System& system, const Preconditioner& preconditioner, const StoppingRule& rule,
                                const Load& load, const KrylovVectors& vectors) {
  const auto& [residual, correction, direction] = vectors;
  system.volumes().resources.fill(direction, 0.0);
  Verdict now = rule.judge(system, start(system, residual), load.tolerance);
  Step step;
  double to_halve = highest<double>;
  for (Index iterations = 0, halved_at = 0;; ++iterations) {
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
    now = rule.judge(system, system.balance(residual), load.tolerance);
  }
}

}  // namespace tessella::detail::solver
