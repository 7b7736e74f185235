#include "tessella/solve/detail/krylov/stopping.hpp"

namespace tessella::detail::solver {
namespace {

/// The imbalance may be that of a step of `tolerance` times the range of u, across so many of the weakest links.
constexpr double weak_links = 100;
/// The smallest flux through a fixed face may be off by so many times `tolerance`.
constexpr double small_fluxes = 1e4;
/// The part of the flows that rounding leaves unbalanced.
constexpr double rounding = 1e-15;
/// Of a source that a reaction takes up where it arises, this part still counts as throughput.
constexpr double least_net_source = 1e-6;

double least_flux(const System& system) {
  double least = highest<double>;
  for (int face = 0; face < 6; ++face) {
    if (!is_fixed_face(system.volumes().edges, face)) continue;
    if (const double flux = std::abs(system.flux(face)); flux > 0) least = lesser(least, flux);
  }
  return least;
}

}  // namespace

StoppingRule::StoppingRule(const FiniteVolumes& volumes) : weakest_link_(weakest_link(volumes)) {}

Verdict StoppingRule::judge(const System& system, const Balance& balance, double tolerance) const {
  if (balance.imbalance == 0) return {};
  const double range = greater(balance.range, system.fixed_range());
  const double weak_flow = std::isfinite(weakest_link_) ? weakest_link_ * range : 0;
  // Any open path carries more than this; a blocked sample carries nothing to compare with.
  const double least_flow = weak_flow / static_cast<double>(system.volumes().edges.box().size());
  const double least_throughput = least_net_source * balance.reacting;
  const double throughput = greater(balance.throughput, greater(least_flow, least_throughput));
  const double reachable = rounding * greater(balance.traffic, least_throughput);
  Verdict verdict{balance.imbalance, throughput, tolerance * throughput, balance.imbalance <= 100 * reachable};
  if (balance.imbalance > verdict.goal) return verdict;
  const double for_details = tolerance * lesser(weak_links * weak_flow, small_fluxes * least_flux(system));
  verdict.goal = lesser(verdict.goal, greater(for_details, reachable));
  return verdict;
}

}  // namespace tessella::detail::solver
