#include "tessella/formula/detail/analysis/von_neumann.hpp"

#include <algorithm>
#include <numbers>
#include <set>

#include "tessella/formula/detail/analysis/eigenvalues.hpp"

namespace tessella::detail {
namespace {

constexpr std::size_t most_fields = 8;
/// Above what rounding makes of a neutral wave.
constexpr double slack = 1e-5;

/// The fields whose next values follow linearly from each other and from fields that the pass leaves alone.
std::vector<int> linear_fields(const std::vector<LinearStep>& pass) {
  std::set<int> written, other;
  for (const LinearStep& step : pass) {
    for (const int field : step.writes) {
      written.insert(field);
      if (std::ranges::count(step.rules, field, &LinearRule::field) == 0) other.insert(field);
    }
  }
  const auto is_other = [&](const LinearTerm& term) { return other.contains(term.field); };
  for (std::size_t before = 0; before != other.size();) {
    before = other.size();
    for (const LinearStep& step : pass) {
      for (const LinearRule& rule : step.rules) {
        if (std::ranges::any_of(rule.terms, is_other)) other.insert(rule.field);
      }
    }
  }
  std::vector<int> fields;
  std::ranges::set_difference(written, other, std::back_inserter(fields));
  return fields;
}

ComplexMatrix amplification(const std::vector<LinearStep>& pass, const std::vector<int>& fields, const Index3& wave,
                            const std::vector<int>& scaled, double scale) {
  const auto place = [&](int field) { return std::ranges::find(fields, field) - fields.begin(); };
  ComplexMatrix total(fields.size(), std::vector<Complex>(fields.size()));
  for (std::size_t i = 0; i < fields.size(); ++i) total[i][i] = 1;
  for (const LinearStep& step : pass) {
    const ComplexMatrix before = total;
    for (const LinearRule& rule : step.rules) {
      const double factor = std::ranges::count(scaled, rule.field) > 0 ? scale : 1;
      auto& row = total[place(rule.field)];
      std::ranges::fill(row, 0);
      for (const LinearTerm& term : rule.terms) {
        const double phase = std::numbers::pi / phase_steps * static_cast<double>(dot(wave, term.offset));
        const Complex weight = (term.fixed + factor * term.scaled) * std::polar(1.0, phase);
        for (std::size_t i = 0; i < row.size(); ++i) row[i] += weight * before[place(term.field)][i];
      }
    }
  }
  return total;
}

/// The factor of a method of that order, from that of Euler's: the first terms of the exponential series.
Complex runge_kutta_factor(Complex euler, int order) {
  Complex sum = 1;
  for (int k = order; k > 0; --k) sum = 1.0 + sum * (euler - 1.0) / static_cast<double>(k);
  return order > 0 ? sum : euler;
}

}  // namespace

Index shortest_wave_on(const AxisEdges& axis) {
  const auto has = [&](Rule rule) { return axis.low == rule || axis.high == rule; };
  const Index n = axis.length;
  if (n > 4 || has(Rule::dirichlet) || (has(Rule::mirror) && n > 1)) return phase_steps;
  if (has(Rule::constant) || has(Rule::robin)) return ceil_div(phase_steps * n, n + 1);
  return ceil_div(phase_steps * (has(Rule::periodic) ? n / 2 * 2 : n - 1), n);
}

VonNeumann::VonNeumann(std::vector<LinearStep> pass, const Index3& shortest, int order)
    : pass_(std::move(pass)), fields_(linear_fields(pass_)), order_(order) {
  if (fields_.size() > most_fields) fields_.clear();
  const auto is_apart = [&](const auto& part) { return std::ranges::count(fields_, part.field) == 0; };
  for (std::size_t step = 0; step < pass_.size(); ++step) {
    std::erase_if(pass_[step].rules, is_apart);
    for (LinearRule& rule : pass_[step].rules) {
      std::erase_if(rule.terms, is_apart);
      bool has_neighbours = false;
      for (int axis = 0; axis < 3; ++axis) {
        if (std::ranges::none_of(rule.terms, [&](const LinearTerm& term) { return term.offset[axis] != 0; })) continue;
        if (shortest[axis] == 0) continue;
        waves_.begin[axis] = axis == 2 ? 0 : -shortest[axis];  // a wave and its opposite grow alike
        waves_.end[axis] = shortest[axis] + 1;
        has_neighbours = true;
      }
      if (has_neighbours || order > 0) stencils_.emplace_back(step, rule);
    }
  }
}

Growth VonNeumann::growth(const std::vector<int>& scaled, double scale) const {
  const auto factors = [&](const Index3& wave) {
    return eigenvalues(amplification(pass_, fields_, wave, scaled, scale));
  };
  Growth growth;
  const auto size_of_factor = [&](Complex factor) { return std::abs(runge_kutta_factor(factor, order_)); };
  for (const Complex factor : factors({})) {
    if (order_ == 0 || factor.real() > 1 + slack) growth.constant = std::max(growth.constant, size_of_factor(factor));
  }
  const double neutral = std::max(1.0, growth.constant) + slack;
  double fastest = 0;
  each_cell(waves_, [&](const Index3& wave) {
    for (const Complex factor : factors(wave)) {
      const double size = size_of_factor(factor);
      if (size <= neutral) continue;
      if (factor.real() <= neutral) {
        growth.spurious = std::max(growth.spurious, size);
        growth.alternates |= factor.real() < 0;
        continue;
      }
      fastest = std::max(fastest, size);
      const auto is_shortest = [&](int axis) { return wave[axis] > 0 && wave[axis] + 1 == waves_.end[axis]; };
      if (is_shortest(0) || is_shortest(1) || is_shortest(2)) growth.shortest = std::max(growth.shortest, size);
    }
  });
  if (growth.shortest + 1e-9 < fastest) growth.shortest = 0;
  return growth;
}

}  // namespace tessella::detail
