#include "tessella/problem/detail/formulas/formula_kernel.hpp"

#include <algorithm>
#include <cstdlib>

#include "tessella/problem/detail/planning/scalar_formula.hpp"

namespace tessella::detail {
namespace {

FormulaPath chosen_path() {
  const char* asked = std::getenv("TESSELLA_FORMULA_PATH");
  const std::string word = asked != nullptr ? asked : "";
  if (word == "general") return FormulaPath::general;
  if (word == "linear") return FormulaPath::linear;
  if (!word.empty() && word != "generated")
    fail("TESSELLA_FORMULA_PATH is '", word, "', but the paths are general, linear and generated");
  return word.empty() ? FormulaPath::automatic : FormulaPath::generated;
}

/// The passes of the loops from one run of the step to the next.
double passes_between_calls(const Planner& planner) {
  const State& state = planner.state;
  const Step* step = planner.step;
  const auto estimate = [&](const Formula& formula) {
    return ScalarFormula(state, formula, &planner.context.model.grid).estimate(state).value_or(0);
  };
  if (step != nullptr && step->every) return estimate(*step->every);
  return step != nullptr && step->interval ? estimate(*step->interval) / state.evolve()->clock.dt : 1;
}

/// The loops with `until` together count for at most `most_if_open` passes.
double expected_calls(const Planner& planner, double most_if_open = highest<double>) {
  double calls = 1;
  double open = 1;
  for (const Loop& loop : planner.state.loops) (loop.step->head.until ? open : calls) *= loop.passes;
  return std::max(1.0, calls / std::max(1.0, passes_between_calls(planner)) * lesser(open, most_if_open));
}

}  // namespace

bool share_a_kernel(const std::vector<FieldFormula>& group, const FieldFormula& formula, std::size_t more_inputs) {
  std::set<int> fields(formula.fields.begin(), formula.fields.end());
  for (const FieldFormula& other : group) fields.insert(other.fields.begin(), other.fields.end());
  return formula.info.grid == group[0].info.grid && group.size() < most_outputs &&
         fields.size() + more_inputs * (group.size() + 1) <= most_inputs;
}

int FormulaKernel::add_formula(Planner& planner, const FieldFormula& formula, LoweredFormulas& lowered) {
  const State& state = planner.state;
  const int root = lower_formula(planner, formula, lowered.fields, lowered.graph);
  if (auto check = ExactnessCheck::for_formula(planner, formula)) checks_.push_back(std::move(*check));
  if (state.step() && !planner.space().can_run()) {
    const auto weight = [&](int scalar) {
      if (scalar == state.time && state.evolve() != nullptr) return not_a_number<double>;
      if (state.scalars[scalar].name != "step") planner.depend_on(scalar);
      return foreseen_value(state, scalar);
    };
    if (auto rule = linear_rule(lowered.graph, root, lowered.fields, weight)) {
      rule->field = static_cast<int>(&formula - lowered.formulas.data());
      linear_.push_back(*rule);
    }
  }
  return formula.sizes_terms ? size_of_terms(lowered.graph, root) : root;
}

void FormulaKernel::add_stage(Planner& planner, const TimeStage& stage, LoweredFormulas& lowered,
                              std::vector<Root>& roots) {
  Graph& graph = lowered.graph;
  const std::vector<double>& earlier = stage.weights.earlier;
  const std::size_t count = stage.fields.size();
  for (std::size_t input = 0; input < sources_.size() && !earlier.empty(); ++input) {
    const std::size_t own = std::ranges::find(stage.fields, lowered.fields[input]) - stage.fields.begin();
    if (own == count) continue;
    sources_[input] = {true, (earlier.size() - 1) * count + own};
    lowered.inputs[input].type = stage.types[own];
  }
  // The value of an evolving field after so many stages.
  const auto value = [&](std::size_t own, std::size_t stages, bool wide) {
    const int field = stage.fields[own];
    const Type type = stages > 0 ? stage.types[own] : planner.state.fields[field].now().type;
    auto input = static_cast<int>(std::ranges::find(lowered.fields, field) - lowered.fields.begin());
    if (stages < earlier.size() || input == std::ssize(lowered.fields)) {
      input = static_cast<int>(sources_.size());
      sources_.push_back({stages > 0, stages > 0 ? (stages - 1) * count + own : planner.read(field)});
      lowered.fields.push_back(field);
      lowered.inputs.push_back({input, -1, type});
    }
    return graph.read({input, {}, wide}, type);
  };
  const auto scaled = [&](double weight, int node) { return graph.apply(Op::multiply, graph.constant(weight), node); };
  for (std::size_t i = 0; i < roots.size(); ++i) {
    const auto [rate, wide] = roots[i];
    const std::size_t own = stage.first + i;
    const int latest = value(own, earlier.size(), wide);
    const int start = earlier.empty() ? latest : value(own, 0, wide);
    int change = graph.apply(Op::multiply, scaled(stage.weights.rate, graph.scalar(planner.state.time_step)), rate);
    if (!wide) change = graph.narrowed(change);
    for (std::size_t j = 0; j < earlier.size(); ++j) {
      if (earlier[j] == 0) continue;
      const int reached = j + 1 == earlier.size() ? latest : value(own, j + 1, wide);
      change = graph.apply(Op::add, change, scaled(earlier[j], graph.apply(Op::subtract, reached, start)));
    }
    roots[i].node = earlier.empty() ? graph.apply(Op::add, start, change) : graph.apply(Op::add, change, start);
  }
}

FormulaKernel::FormulaKernel(Planner& planner, const std::vector<FieldFormula>& formulas, const Fusion& fusion)
    : grid_(planner.distribution(formulas[0].info.grid)) {
  LoweredFormulas lowered{formulas};
  KernelRequest request;
  request.options.path = chosen_path();
  request.options.calls = expected_calls(planner);
  request.options.sure_calls = expected_calls(planner, 1000);
  request.options.in_slabs = fusion.in_slabs;
  request.reduced = fusion.reduced;
  request.assigned = fusion.assigned;
  for (const FieldFormula& formula : formulas) {
    request.roots.push_back({add_formula(planner, formula, lowered), formula.wide});
    request.outputs.push_back(formula.info.type);
  }
  lowered.inputs = graph_inputs(planner.state, lowered.fields);
  for (const int field : lowered.fields) sources_.push_back({false, static_cast<std::size_t>(planner.read(field))});
  if (fusion.stage) add_stage(planner, *fusion.stage, lowered, request.roots);
  if (fusion.passed_on) {
    sources_.push_back({false, static_cast<std::size_t>(planner.read(*fusion.passed_on))});
    request.options.passed_on = planner.state.fields[*fusion.passed_on].now().type;
  }
  check_bytes_ = checks_.empty() ? 0 : statistics_workspace(planner.space());
  kernel_ = std::make_unique<GraphKernel>(planner, lowered, std::move(request));
  planner.contract.inner_bytes += kernel_->stored_bytes();
  // Ranks may have different kernels, but must agree on who takes the statistics.
  if (fusion.reduced >= 0)
    reduces_ = planner.space().can_run() ? !grid_.comm().any(!kernel_->reduces()) : kernel_->reduces();
}

std::size_t FormulaKernel::workspace_bytes() const { return std::max(check_bytes_, kernel_->workspace_bytes()); }

void FormulaKernel::run(const StepArguments& call, Call own, std::span<const Array> stages) {
  for (const ExactnessCheck& check : checks_) check.run(call, own.workspace);
  in_.clear();
  for (const auto& [is_stage, place] : sources_) in_.push_back((is_stage ? stages : call.in)[place]);
  own.in = in_;
  own.statistics = &(statistics_ = {});
  kernel_->run(own, [&call](int scalar) { return call.state.scalar_value(scalar); });
}

}  // namespace tessella::detail
