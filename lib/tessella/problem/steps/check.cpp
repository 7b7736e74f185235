#include "tessella/problem/detail/scalar_formula.hpp"
#include "tessella/problem/detail/setup.hpp"

namespace tessella::detail {
namespace {

Action plan_check(Setup& setup) {
  const Node& that = setup.keys.at("that");
  return {[&that, formula = ScalarFormula(setup.state, that)](const StepArguments& call) {
    // NaN is not zero, but a check that has no answer has not passed.
    const double value = formula(call.state);
    if (value == 0 || is_nan(value)) that.fail("check failed: ", that.word, formula.values_text(call.state));
  }};
}

}  // namespace

void define_check(StepDefinitions& steps) {
  steps.push_back({"check",
                   "fail the run unless a condition holds",
                   {{"that", "a formula of results and parameters"}},
                   plan_check,
                   true});
}

}  // namespace tessella::detail
