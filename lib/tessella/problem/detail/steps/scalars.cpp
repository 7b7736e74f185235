#include "tessella/problem/detail/planning/planner.hpp"
#include "tessella/problem/detail/planning/scalar_formula.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"

// The steps that see no field.
namespace tessella::detail {
namespace {

StepWork plan_compute(StepSetup& setup) {
  Planner& planner = setup.planner();
  State& state = planner.state;
  std::vector<std::pair<ScalarFormula, int>> formulas;
  for (const Keys::Entry& entry : planner.keys.entries) {
    const ScalarFormula formula(state, std::get<Formula>(entry.value), &planner.context.model.grid);
    const bool foresees = !planner.space().can_run() && !state.step();
    const std::optional<double> estimate = foresees ? formula.estimate(state) : std::nullopt;
    for (const int scalar : foresees ? formula.scalars() : std::vector<int>()) planner.depend_on(scalar);
    state.scalars[formulas.emplace_back(formula, planner.result(entry.key)).second].estimate = estimate;
  }
  return [formulas](const StepArguments& call) {
    for (const auto& [formula, result] : formulas)
      call.state.set_result(result, {static_cast<double>(formula(call.state))});
  };
}

StepWork plan_check(StepSetup& setup) {
  const Planner& planner = setup.planner();
  const auto& that = planner.keys.at<Formula>("that");
  return [&that, formula = ScalarFormula(planner.state, that, &planner.context.model.grid)](const StepArguments& call) {
    // NaN is not zero, but a check that has no answer has not passed.
    const long double value = formula(call.state);
    if (value == 0 || is_nan(value)) that.fail("check failed: ", that.word, formula.values_text(call.state));
  };
}

}  // namespace

StepKinds scalars_steps() {
  return {{.name = "compute",
           .summary = "make results from formulas of results, in order: {name: formula, ...}",
           .keys = {},
           .plan = plan_compute,
           .traits = {.assigns = KeyType::result}},
          {.name = "check",
           .summary = "fail the run unless a condition holds",
           .keys = {{"that", "a formula of results and parameters", true, KeyType::formula}},
           .plan = plan_check,
           .traits = {.has_effects = true}}};
}

}  // namespace tessella::detail
