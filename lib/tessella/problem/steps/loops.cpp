#include "tessella/problem/detail/step.hpp"

namespace tessella::detail {

// The runner runs these itself.
void define_loops(StepDefinitions& steps) {
  const Key may_diverge{"may_diverge", "true lets fields turn to NaN or infinity, which otherwise fails the run",
                        false};
  steps.push_back({"repeat",
                   "run steps again and again; 'step' counts the passes from 0",
                   {{"times", "the number of passes"},
                    {"steps", "the steps of a pass"},
                    may_diverge,
                    {"until", "a condition of results that ends the loop; the run fails if it never holds", false}},
                   nullptr});
  steps.push_back(
      {"for",
       "run steps once for each of some numbers",
       {{"each", "the loop variable's name"}, {"in", "its values"}, {"steps", "the steps of a pass"}, may_diverge},
       nullptr});
}

}  // namespace tessella::detail
