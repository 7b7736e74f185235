#include <algorithm>

#include "tessella/problem/detail/passes/passes.hpp"
#include "tessella/problem/detail/planning/scalar_formula.hpp"

namespace tessella::detail {
namespace {

void check_among(const std::vector<Step>& steps, const State& initial, const Keys& grid) {
  const auto end_of = [&](const Step& evolve) { return initial_value(initial, evolve.keys.at<Formula>("to"), grid); };
  std::map<std::string, const Step*> evolved;  // by the field that nothing else has set since
  for (const Step& step : steps) {
    for (const std::string& field :
         step.evolves() && !step.keys.has("from") ? step.body[0].writes : std::set<std::string>()) {
      const auto reached = evolved.contains(field) ? end_of(*evolved[field]) : std::nullopt;
      if (!reached || *reached <= 0 || end_of(step) <= reached) continue;
      step.name.fail("'", field, "' has reached t = ", *reached, " in the evolve on line ", evolved[field]->name.line,
                     "; write 'from: t' to go on from there, or 'from: 0' to count the time anew");
    }
    for (const std::string& field : step.writes) {
      if (step.evolves() && step.body[0].writes.contains(field)) evolved[field] = &step;
      if (!step.evolves() && !step.reads.contains(field)) evolved.erase(field);
    }
  }
}

/// An end such as `t + 1`, or one that a loop moves while nothing there sets the field anew, looks like the next.
void check_moving_end(const Model& model, const Step& evolve) {
  const std::set<std::string> names = names_in(evolve.keys.at<Formula>("to").syntax);
  const auto goes_on_in = [&](const Step* loop) {
    if (!loop->contains(evolve.number) || !names.contains(loop->repeats() ? "step" : loop->head.variable.word))
      return false;
    return std::ranges::none_of(model.all_steps, [&](const Step* step) {
      const auto sets = [&](const std::string& field) {
        return step->writes.contains(field) && !step->reads.contains(field);
      };
      return loop->contains(step->number) && std::ranges::any_of(evolve.body[0].writes, sets);
    });
  };
  if ((names.contains("t") && !model.parameters.has("t")) || std::ranges::any_of(model.all_steps, goes_on_in))
    evolve.name.fail(
        "this 'to' may be meant to go on from an earlier time; write 'from: t' for that, or 'from: 0' to count the "
        "time anew");
}

}  // namespace

void check_start_times(const Context& context) {
  const Model& model = context.model;
  if (model.first_evolve() == nullptr) return;
  const State initial = context.initial_state();
  check_among(model.steps, initial, model.grid);
  for (const Step* step : model.all_steps) {
    check_among(step->body, initial, model.grid);
    if (step->evolves() && !step->keys.has("from")) check_moving_end(model, *step);
  }
}

}  // namespace tessella::detail
