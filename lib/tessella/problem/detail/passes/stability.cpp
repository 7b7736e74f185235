#include <algorithm>

#include "tessella/formula/detail/analysis/step_limit.hpp"
#include "tessella/problem/detail/passes/passes.hpp"

namespace tessella::detail {
namespace {

/// So many passes are a filter, such as sharpening, and no march in time.
constexpr double few_passes = 10;
constexpr std::size_t most_steps = 256;

/// The steps of one pass of a loop, with those of its inner loops.
struct LoopPass {
  std::vector<Trace::Event> steps;
  std::vector<bool> opaque;  ///< in an inner repeat, of which the trace has only some passes
};

LinearStep linear_step(const Contract& contract, bool opaque) {
  LinearStep step{{}, opaque ? std::vector<LinearRule>() : contract.linear};
  for (const Contract::Write& write : contract.writes) step.writes.push_back(write.field);
  return step;
}

std::string limit_text(const VonNeumann& analysis, const std::vector<LinearStep>& pass, const State& state) {
  const auto limit = step_limit(analysis, pass);
  if (!limit) return {};
  std::vector<std::string> factors, names;
  for (const auto& [factor, most] : limit->factors)
    factors.push_back(text("its factor ", significant(factor, 6), " is ", most));
  for (const int field : limit->fields) names.push_back("'" + state.fields[field].name + "'");
  return text("; the limit for ", joined(factors, ", and for "),
              analysis.stencils().size() > 1 ? ", in the formula of " + joined(names, " and of ") : "");
}

std::string time_step_text(const VonNeumann& analysis) {
  std::vector<LinearRule> rules;
  for (const auto& [step, rule] : analysis.stencils()) rules.push_back(rule);
  const auto limit = limit_of(analysis, rules);
  if (!limit) return "; no dt is stable with this method, but rk3 or rk4 may have one";
  const auto [dt, most] = *limit->factors.begin();
  return text("; the limit for its dt ", significant(dt, 6), " is ", most);
}

/// Whether a later step of an evolve's pass changes a field that the rates, which are its first, advance or read.
bool has_split_steps(const std::vector<LinearStep>& pass) {
  std::set<int> used;
  for (const LinearRule& rule : pass[0].rules) {
    for (const LinearTerm& term : rule.terms) used.insert(term.field);
  }
  return std::any_of(pass.begin() + 1, pass.end(), [&](const LinearStep& step) {
    return std::ranges::any_of(step.writes, [&](int field) { return used.contains(field); });
  });
}

/// The shortest waves that the fields with stencils hold.
Index3 shortest_waves(const LoopPass& pass) {
  Index3 shortest{};
  for (const Trace::Event& event : pass.steps) {
    for (const auto& [field, info] : event.contract->infos) {
      if (!info || event.contract->linear.empty()) continue;
      const Edges edges = make_edges(info->rules, info->grid.shape);
      for (int axis = 0; axis < 3; ++axis)
        shortest[axis] = std::max(shortest[axis], shortest_wave_on(edges.axes[axis]));
    }
  }
  return shortest;
}

void check_loop(const Context& context, const Trace::Event& end, const LoopPass& steps, const State& state) {
  std::vector<LinearStep> pass(steps.steps.size());
  for (std::size_t i = 0; i < pass.size(); ++i) pass[i] = linear_step(*steps.steps[i].contract, steps.opaque[i]);
  // With split steps, Euler's makes a pass like any other, and a higher order is not analysed.
  const bool is_split = end.step->evolves() && has_split_steps(pass);
  if (is_split && end.step->head.order > 1) return;
  const int order = is_split ? 0 : end.step->head.order;
  if (order > 0) pass.resize(1);
  lead_stored_stencils(pass);
  const VonNeumann analysis(pass, shortest_waves(steps), order);
  const auto& stencils = analysis.stencils();
  if (stencils.empty()) return;
  const Growth growth = analysis.growth();
  const auto total = [&](double factor) { return std::pow(factor / std::max(1.0, growth.constant), end.passes); };
  const bool is_spurious = growth.spurious > 0 && (order > 0 || growth.constant >= 0.5 || end.passes > few_passes);
  const bool is_ill_posed = end.passes > few_passes && total(growth.shortest) > 100;
  if (!is_spurious && !is_ill_posed) return;

  const auto evolving = std::ranges::find_if(stencils, [](const auto& stencil) { return evolves(stencil.second); });
  const auto& [number, rule] = evolving != stencils.end() ? *evolving : stencils.front();
  const Place& place = steps.steps[number].step->name;
  const std::string message =
      text("this scheme is unstable: a wave in '", state.fields[rule.field].name, "' has a growth factor of ",
           significant(is_spurious ? growth.spurious : growth.shortest, 5), " a step",
           !is_spurious ? "" : (order > 0 ? time_step_text(analysis) : limit_text(analysis, pass, state)));
  const bool is_harmless = !is_ill_posed && !growth.alternates && total(growth.spurious) <= 1.5;
  if (end.step->head.may_diverge || is_harmless) return context.warn(place.where() + ": warning: " + message);
  place.fail(message, "; to run it all the same, give the loop 'may_diverge: true'");
}

/// The last pass of the repeat that ends at that event.
LoopPass last_pass(const Trace& trace, std::size_t end) {
  using enum Trace::Event::Kind;
  const Step& loop = *trace.events[end].step;
  LoopPass found;
  const Step* inner = nullptr;
  for (std::size_t at = end; trace.events[at].kind != pass || trace.events[at].step != &loop; --at) {
    const Trace::Event& event = trace.events[at];
    if (event.step == nullptr || event.step == &loop) continue;
    if (inner != nullptr && event.step != inner && !inner->contains(event.step->number)) inner = nullptr;
    if (inner == nullptr && event.kind == loop_end && event.step->repeats() &&
        (event.passes > 1 || event.step->evolves()))
      inner = event.step;
    if (event.kind != step) continue;
    found.steps.push_back(event);
    found.opaque.push_back(inner != nullptr);
  }
  std::ranges::reverse(found.steps);
  std::reverse(found.opaque.begin(), found.opaque.end());
  return found;
}

}  // namespace

void check_stability(const Context& context, const Trace& trace) {
  std::set<std::pair<std::vector<const Contract*>, double>> checked;
  for (std::size_t at = 0; at < trace.events.size(); ++at) {
    const Trace::Event& event = trace.events[at];
    if (event.kind != Trace::Event::Kind::loop_end || !event.step->repeats() || event.passes < 2) continue;
    const LoopPass pass = last_pass(trace, at);
    std::vector<const Contract*> contracts(pass.steps.size());
    std::ranges::transform(pass.steps, contracts.begin(), [](const Trace::Event& step) { return step.contract.get(); });
    if (contracts.size() <= most_steps && checked.emplace(contracts, event.passes).second)
      check_loop(context, event, pass, trace.state);
  }
}

}  // namespace tessella::detail
