#include "tessella/morphology/detail/rank/rank.hpp"
#include "tessella/morphology/detail/rank/sliding_plan.hpp"

// Chooses a rank filter's kernel by its cost for each cell. The constants are fitted to times in nanoseconds, on two
// cores of an EPYC and on an H200; only their ratios on one space matter.
namespace tessella::detail {
namespace {

constexpr double unfit = highest<double>;

double network_cost(const Pass& pass) {
  const Index members = pass.window.count();
  return members <= network_cells && rank_among(members, pass.percentile) == members / 2 ? 0 : unfit;
}

double bit_selection_cost(const Pass& pass) {
  if (pass.window.count() > most_counted_members || pass.window.reach().size() > most_sliding_reach) return unfit;
  const auto comparisons = static_cast<double>(pass.window.count() * key_bits(pass.in_type));
  const double key_bytes = size_of(pass.in_type);
  return comparisons * (pass.space.on_device() ? 9e-5 + 3.7e-5 * key_bytes : 6.3e-3 * key_bytes);
}

double sliding_cost(const Pass& pass) {
  if (pass.window.reach().size() > most_sliding_reach) return unfit;
  const Slide slide = plan_slide(pass);
  const auto padded = static_cast<double>(volume(slide.padded));
  const double sorted = padded / static_cast<double>(volume(slide.tile));
  const auto chords = static_cast<double>(slide.chords[0].size());
  const double key_bytes = size_of(pass.in_type);
  // On a device, sorting slows down as the tiles in work outgrow the cache.
  const double sorting = lesser(0.2, 0.01 + 2e-6 * padded * key_bytes);
  return pass.space.on_device() ? 0.1 + 0.0095 * chords + sorting * key_bytes * sorted
                                : 3 + 1.2 * chords + (1 + 2 * key_bytes) * sorted;
}

double column_histograms_cost(const Pass& pass) {
  if (pass.space.on_device() || !pass.window.is_full() || size_of(pass.in_type) > 1 ||
      pass.window.count() > most_counted_members)
    return unfit;
  return 5.5 + 2.3 * static_cast<double>(pass.order(pass.window.reach()).extent(0));
}

struct Candidate {
  Kernels name;
  double (*cost)(const Pass&);
  OperationPtr (*plan)(const Pass&);
};

constexpr Candidate candidates[] = {{Kernels::network, network_cost, plan_median_network},
                                    {Kernels::bits, bit_selection_cost, plan_bit_selection},
                                    {Kernels::histograms, column_histograms_cost, plan_column_histograms},
                                    {Kernels::sliding, sliding_cost, plan_sliding_ranks}};

/// The one that is asked for, if it fits; else the cheapest. Null if none fits.
const Candidate* choose(const Pass& pass, Kernels asked) {
  const Candidate* best = nullptr;
  double least = unfit;
  for (const Candidate& candidate : candidates) {
    const double cost = candidate.cost(pass);
    if (candidate.name == asked && cost < unfit) return &candidate;
    if (cost < least) best = &candidate;
    least = lesser(least, cost);
  }
  return best;
}

}  // namespace

OperationPtr plan_rank_filter(const Pass& pass, Kernels kernels) {
  if (kernels == Kernels::direct) return plan_direct_rank(pass, nullptr);
  if (OperationPtr folded = plan_folded_rank(pass)) return folded;
  // Beside an ignored face each window has its own number of cells, which only two kernels count.
  const bool ignores = has_rule(pass.rules, Rule::ignore);
  if (ignores && kernels == Kernels::best && pass.window.count() > network_cells) kernels = Kernels::sliding;
  const Candidate* chosen = pass.space.is_portable() ? nullptr : choose(pass, kernels);
  if (chosen == nullptr) return plan_direct_rank(pass, nullptr);
  return ignores && chosen->name != Kernels::sliding ? plan_direct_rank(pass, chosen->plan(pass)) : chosen->plan(pass);
}

}  // namespace tessella::detail
