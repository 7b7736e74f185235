#include <algorithm>

#include "tessella/formula/detail/analysis/von_neumann.hpp"
#include "tessella/problem/detail/passes/passes.hpp"

namespace tessella::detail {
namespace {

/// So many passes are a filter, such as sharpening, and no march in time.
constexpr double few_passes = 10;

double rounded(double value, int digits, double (*round)(double) = std::round) {
  const double unit = std::pow(10.0, digits - 1 - std::floor(std::log10(std::abs(value))));
  return std::copysign(round(std::abs(value) * unit) / unit, value);
}

bool evolves(const LinearRule& rule) {
  return std::ranges::any_of(rule.terms,
                             [&](const LinearTerm& term) { return term.field == rule.field && term.fixed != 0; });
}

/// In `u + dt * change`, where a stencil has made `change`, dt leads that stencil.
void lead_stored_stencils(std::vector<LinearStep>& pass) {
  std::set<int> stored;
  for (LinearStep& step : pass) {
    for (LinearRule& rule : step.rules) {
      const auto is_stencil = [&](const LinearTerm& term) {
        return term.offset != Index3{} || stored.contains(term.field);
      };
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

std::vector<LinearStep> linear_pass(const Step& loop, const std::vector<const Contract*>& contracts) {
  std::vector<LinearStep> pass;
  for (const Step& step : loop.body) {
    LinearStep& linear = pass.emplace_back();
    for (int inner = step.number; inner < step.end; ++inner) {
      if (contracts[inner] == nullptr) continue;
      for (const Contract::Write& write : contracts[inner]->writes) linear.writes.push_back(write.field);
    }
    if (contracts[step.number] == nullptr) continue;
    for (LinearRule rule : contracts[step.number]->linear) {
      const Index3& shape =
          std::ranges::find(contracts[step.number]->writes, rule.field, &Contract::Write::field)->info.grid.shape;
      for (LinearTerm& term : rule.terms) {
        for (int axis = 0; axis < 3; ++axis) term.offset[axis] *= shape[axis] > 1 ? 1 : 0;
      }
      linear.rules.push_back(rule);
    }
  }
  lead_stored_stencils(pass);
  return pass;
}

/// The largest scale of those fields' leading factors at which no wave grows spuriously, or 0. Forward Euler with
/// central advection, for one, has none.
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
  return growth(1.01 * stable) > 1.0001 ? stable : 0;
}

/// "; the limit for its factor 0.3 is 0.25", for the first of these rules that has one, or else for all together.
std::string limit_text(const VonNeumann& analysis, const std::vector<LinearRule>& rules, const State& state) {
  std::vector<std::vector<LinearRule>> choices;
  for (const LinearRule& rule : rules) choices.push_back({rule});
  if (rules.size() > 1) choices.push_back(rules);
  for (const std::vector<LinearRule>& choice : choices) {
    std::vector<int> fields;
    std::vector<std::string> names;
    std::set<double> factors;
    for (const LinearRule& rule : choice) {
      names.push_back("'" + state.fields[fields.emplace_back(rule.field)].name + "'");
      factors.insert(rule.factors.begin(), rule.factors.end());
    }
    const double scale = stable_scale(analysis, fields);
    if (scale == 0) continue;
    std::vector<std::string> limits;
    for (const double factor : factors) {
      double limit = rounded(scale * factor * (1 + 1e-6), 4, std::floor);
      if (analysis.growth(fields, limit / factor).spurious > 0) limit = rounded(scale * factor, 4, std::floor);
      limits.push_back(text("its factor ", rounded(factor, 6), " is ", limit));
    }
    return text("; the limit for ", joined(limits, ", and for "),
                analysis.stencils().size() > 1 ? ", in the formula of " + joined(names, " and of ") : "");
  }
  return {};
}

/// The factors of the fields that evolve are time steps. Those of the others may be physics, and come second.
std::string limit_text(const VonNeumann& analysis, const std::vector<LinearStep>& pass, const State& state) {
  for (const bool evolving : {true, false}) {
    std::vector<LinearRule> rules;
    for (const LinearStep& step : pass) {
      std::ranges::copy_if(step.rules, std::back_inserter(rules),
                           [&](const LinearRule& rule) { return !rule.factors.empty() && evolves(rule) == evolving; });
    }
    if (std::string found = limit_text(analysis, rules, state); !found.empty()) return found;
  }
  return {};
}

void check_loop(const Context& context, const Trace::Event& end, const std::vector<LinearStep>& pass,
                const State& state) {
  const VonNeumann analysis(pass);
  if (analysis.stencils().empty()) return;
  const Growth growth = analysis.growth();
  const auto total = [&](double factor) { return std::pow(factor / std::max(1.0, growth.constant), end.passes); };
  const bool marches = growth.constant >= 0.5 || end.passes > few_passes;
  const bool is_spurious = growth.spurious > 0 && marches;
  const bool is_ill_posed = end.passes > few_passes && total(growth.shortest) > 100;
  if (!is_spurious && !is_ill_posed) return;

  const auto& [first, rule] = analysis.stencils().front();
  const Place& place = end.step->body[first].name;
  const std::string message =
      text("this scheme is unstable: a wave in '", state.fields[rule.field].name, "' has a growth factor of ",
           rounded(is_spurious ? growth.spurious : growth.shortest, 5), " a step",
           is_spurious ? limit_text(analysis, pass, state) : "");
  const bool is_harmless = !is_ill_posed && !growth.alternates && total(growth.spurious) <= 1.5;
  if (end.step->loop.may_diverge || is_harmless) return context.warn(place.where() + ": warning: " + message);
  place.fail(message, "; to run it all the same, give the loop 'may_diverge: true'");
}

}  // namespace

void check_stability(const Context& context, const Trace& trace) {
  std::vector<const Contract*> contracts(context.model.all_steps.size());
  std::map<const Step*, std::pair<std::vector<const Contract*>, double>> checked;
  for (const Trace::Event& event : trace.events) {
    if (event.kind == Trace::Event::Kind::step) contracts[event.step->number] = event.contract.get();
    if (event.kind != Trace::Event::Kind::loop_end || !event.step->repeats() || event.passes < 2) continue;
    const std::pair now(std::vector(contracts.begin() + event.step->number, contracts.begin() + event.step->end),
                        event.passes);
    if (std::exchange(checked[event.step], now) != now)
      check_loop(context, event, linear_pass(*event.step, contracts), trace.state);
  }
}

}  // namespace tessella::detail
