#include <algorithm>

#include "tessella/problem/detail/formulas/formula_kernel.hpp"
#include "tessella/problem/detail/planning/scalar_formula.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"

// One time step of an evolve. Each stage is a kernel, which adds its rates to the stages before it.
namespace tessella::detail {
namespace {

/// The rates, in groups that one kernel can take. The fields are in the order of the groups.
struct Rates {
  std::vector<std::vector<FieldFormula>> groups;
  std::vector<int> fields;
  std::vector<Type> types;
};

/// Binds them, and makes their fields the step's outputs.
Rates bind_rates(Planner& planner, int order) {
  Rates rates;
  std::vector<std::vector<const Word*>> names;
  for (const Keys::Entry& entry : planner.keys.entries) {
    const FieldFormula formula = bind_rate(planner, entry.key, std::get<Formula>(entry.value));
    const auto takes_it = [&](const auto& group) { return share_a_kernel(group, formula, order); };
    const std::size_t group = std::ranges::find_if(rates.groups, takes_it) - rates.groups.begin();
    rates.groups.resize(std::max(rates.groups.size(), group + 1));
    names.resize(rates.groups.size());
    rates.groups[group].push_back(formula);
    names[group].push_back(&entry.key);
  }
  for (std::size_t group = 0; group < names.size(); ++group) {
    for (std::size_t i = 0; i < names[group].size(); ++i) {
      const FieldFormula& formula = rates.groups[group][i];
      Contract::Write& write = planner.write(*names[group][i], formula.info);
      write.gaps = gap_sources(planner.state, formula.source->syntax, true);
      write.gaps.fields.push_back(write.field);
      write.from_all_reads = false;
      rates.fields.push_back(write.field);
      rates.types.push_back(formula.info.type);
    }
  }
  return rates;
}

/// Euler's step with the linear rate, from which the analysis of stability derives the method's.
LinearRule euler_rule(LinearRule rate, int field, double dt) {
  for (LinearTerm& term : rate.terms) term = {term.field, term.offset, 0, dt * (term.fixed + term.scaled)};
  rate.terms.push_back({field, {}, 1, 0});
  return {field, rate.terms, {dt}};
}

class TimeStep {
 public:
  TimeStep(Planner& planner, int order) : stages_(runge_kutta_stages(order)), rates_(bind_rates(planner, order)) {
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
      std::size_t first = 0;
      for (const std::vector<FieldFormula>& group : rates_.groups) {
        plan_part(planner, group, stage, first);
        first += group.size();
      }
      for (std::size_t own = 0; own < rates_.fields.size() && !is_in_outputs(stage); ++own)
        kept_.push_back(arena_.take(planner.context.geometry(planner.contract.writes[own].info)));
    }
  }

  const FormulaKernel& first_kernel() const { return *parts_[0].kernel; }
  std::size_t workspace_bytes() const { return arena_.bytes(); }

  void run(const StepArguments& call) {
    arrays_.clear();
    auto kept = kept_.begin();
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
      for (const Array& output : call.out)
        arrays_.push_back(is_in_outputs(stage) ? output : (kept++)->in(call.workspace));
    }
    const Clock& clock = call.state.loops.back().clock;
    auto& time = call.state.scalars[call.state.time].value;
    for (const Part& part : parts_) {
      const double into = stages_[part.stage].time;
      time = into == 1 ? clock.time : clock.before + into * clock.dt;
      const bool is_watched = part.stage + 1 == stages_.size() && call.watch.first != nullptr;
      const Call own{.out = std::span(arrays_).subspan(part.stage * call.out.size() + part.first, part.outputs),
                     .workspace = arena_.scratch(call.workspace),
                     .watch = {is_watched ? call.watch.first + part.first : nullptr, call.watch.tick}};
      part.kernel->run(call, own, arrays_);
      if (part.kernel->reduces()) call.statistics[part.first + part.reduced] = part.kernel->statistics();
    }
    time = clock.time;
  }

 private:
  /// A group's kernel in one stage.
  struct Part {
    std::unique_ptr<FormulaKernel> kernel;
    std::size_t stage, first, outputs;
    int reduced;
  };

  /// The last stage is the outputs. Until then they can hold an earlier one that it does not read.
  bool is_in_outputs(std::size_t stage) const {
    return stage + 1 == stages_.size() || (stage + 3 == stages_.size() && stages_.back().earlier[stage] == 0);
  }

  void plan_part(Planner& planner, const std::vector<FieldFormula>& group, std::size_t stage, std::size_t first) {
    Contract& contract = planner.contract;
    const bool is_last = stage + 1 == stages_.size();
    Fusion fusion{.stage = TimeStage{stages_[stage], rates_.fields, rates_.types, first}};
    if (planner.request.blocks_in_time && rates_.groups.size() == 1) fusion.assigned = rates_.fields;
    for (int i = 0; i < std::ssize(group); ++i) {
      if (is_last && planner.state.fields[rates_.fields[first + i]].name == planner.request.statistics_of)
        fusion.reduced = i;
      // The fields' own reads stand for those of their latest stage.
      const auto others = std::ranges::count_if(stages_[stage].earlier, [](double weight) { return weight != 0; });
      contract.inner_bytes +=
          static_cast<double>(group[i].info.bytes() * (is_last ? greater<Index>(0, others - 1) : 1));
    }
    const FormulaKernel& kernel = *parts_
                                       .emplace_back(Part{std::make_unique<FormulaKernel>(planner, group, fusion),
                                                          stage, first, group.size(), fusion.reduced})
                                       .kernel;
    arena_.lend(kernel.workspace_bytes());
    if (kernel.reduces()) contract.fused = "the next reduce";
    const double dt = foreseen_value(planner.state, planner.state.time_step);
    for (const LinearRule& rate : stage == 0 && !is_nan(dt) ? kernel.linear() : std::vector<LinearRule>())
      contract.linear.push_back(euler_rule(rate, rates_.fields[first + rate.field], dt));
  }

  std::vector<RungeKuttaStage> stages_;
  Rates rates_;
  Arena arena_;
  std::vector<Part> parts_;
  std::vector<Arena::Cells> kept_;  ///< the stages that are not in the outputs
  std::vector<Array> arrays_;       ///< of each stage and field
};

StepWork plan_rates(StepSetup& setup) {
  Planner& planner = setup.planner();
  Contract& contract = planner.contract;
  const int order = planner.state.loops.back().step->head.order;
  const bool is_blocked = planner.request.blocks_in_time;
  if (is_blocked && order > 1) return {};
  if (!planner.space().can_run()) planner.depend_on(planner.state.time_step);
  const auto step = std::make_shared<TimeStep>(planner, order);
  contract.passes = step->first_kernel().passes();
  if (is_blocked && contract.passes == 1) return {};
  if (is_blocked) contract.fused = text(contract.passes, " steps a pass");
  setup.set_algorithm(step->first_kernel().algorithm());
  setup.set_workspace(step->workspace_bytes());
  contract.watched = contract.writes.size();
  return [step](const StepArguments& call) { step->run(call); };
}

}  // namespace

const StepKind& rates_step() {
  static const StepKind kind{.name = "rates",
                             .summary = "one time step",
                             .keys = {},
                             .plan = plan_rates,
                             .on_shares = true,
                             .traits = {.assigns = KeyType::output, .fuses = true}};
  return kind;
}

}  // namespace tessella::detail
