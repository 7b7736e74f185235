#include "tessella/problem/detail/scalar_formula.hpp"
#include "tessella/problem/detail/setup.hpp"

namespace tessella::detail {
namespace {

Action plan_compute(Setup& setup) {
  std::vector<std::pair<ScalarFormula, int>> formulas;
  for (std::size_t i = 0; i < setup.keys.keys.size(); ++i) {
    ScalarFormula formula(setup.state, setup.keys.items[i]);
    formulas.emplace_back(std::move(formula), setup.result(setup.keys.keys[i]));
  }
  return {[formulas](const StepArguments& call) {
    for (const auto& [formula, result] : formulas) call.state.set_result(result, {formula(call.state)});
  }};
}

}  // namespace

void define_compute(StepDefinitions& steps) {
  steps.push_back(
      {"compute", "make results from formulas of results, in order: {name: formula, ...}", {}, plan_compute});
}

}  // namespace tessella::detail
