#include "tessella/formula/detail/analysis/step_limit.hpp"

#include <algorithm>
#include <set>
#include <span>

namespace tessella::detail {
namespace {

/// The largest scale of those fields' leading factors at which no wave grows spuriously, or 0.
double stable_scale(const VonNeumann& analysis, const std::vector<int>& fields) {
  const auto growth = [&](double scale) { return analysis.growth(fields, scale).spurious; };
  if (growth(1e-12) > 0) return 0;
  double stable = 0.5;
  while (stable > 1e-12 && growth(stable) > 0) stable /= 2;
  double unstable = 2 * stable;
  for (int round = 0; round < 22; ++round) {
    const double middle = (stable + unstable) / 2;
    (growth(middle) == 0 ? stable : unstable) = middle;
  }
  return growth(1.01 * stable) > 1.0001 ? stable : 0;  // else the growth has only become too slow to see
}

}  // namespace

double significant(double value, int digits, bool towards_zero) {
  if (value == 0) return 0;
  const double unit = std::pow(10.0, digits - 1 - std::floor(std::log10(std::abs(value))));
  return (towards_zero ? std::trunc(value * unit) : std::round(value * unit)) / unit;
}

bool evolves(const LinearRule& rule) {
  return std::ranges::any_of(rule.terms,
                             [&](const LinearTerm& term) { return term.field == rule.field && term.fixed != 0; });
}

void lead_stored_stencils(std::vector<LinearStep>& pass) {
  std::set<int> stored;
  const auto is_stencil = [&](const LinearTerm& term) {
    return term.offset != Index3{} || stored.contains(term.field);
  };
  for (LinearStep& step : pass) {
    for (LinearRule& rule : step.rules) {
      if (!evolves(rule) && std::ranges::any_of(rule.terms, is_stencil)) stored.insert(rule.field);
      if (!evolves(rule) || !rule.factors.empty()) continue;
      for (LinearTerm& term : rule.terms) {
        if (!stored.contains(term.field) || term.offset != Index3{}) continue;
        rule.factors.push_back(std::abs(term.fixed));
        std::swap(term.fixed, term.scaled);
      }
    }
  }
}

std::optional<StepLimit> limit_of(const VonNeumann& analysis, std::span<const LinearRule> rules) {
  StepLimit limit;
  for (const LinearRule& rule : rules) limit.fields.push_back(rule.field);
  const double scale = rules.empty() ? 0 : stable_scale(analysis, limit.fields);
  if (scale == 0) return std::nullopt;
  for (const LinearRule& rule : rules) {
    for (const double factor : rule.factors) {
      const double round = significant(scale * factor * (1 + 1e-6), 4, true);  // 0.25 for 0.2499999
      const bool is_stable = analysis.growth(limit.fields, round / factor).spurious == 0;
      limit.factors[factor] = is_stable ? round : significant(scale * factor, 4, true);
    }
  }
  return limit;
}

std::optional<StepLimit> step_limit(const VonNeumann& analysis, const std::vector<LinearStep>& pass) {
  for (const bool evolving : {true, false}) {
    std::vector<LinearRule> rules;
    for (const LinearStep& step : pass) {
      std::ranges::copy_if(step.rules, std::back_inserter(rules),
                           [&](const LinearRule& rule) { return !rule.factors.empty() && evolves(rule) == evolving; });
    }
    for (std::size_t one = 0; rules.size() > 1 && one < std::min<std::size_t>(rules.size(), 8); ++one) {
      if (auto limit = limit_of(analysis, {&rules[one], 1})) return limit;
    }
    if (auto limit = limit_of(analysis, rules)) return limit;
  }
  return std::nullopt;
}

}  // namespace tessella::detail
