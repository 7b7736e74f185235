#include "tessella/problem/detail/state.hpp"

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {

std::optional<State::Name> State::find(const std::string& name) const {
  if (const auto found = names_.find(name); found != names_.end()) {
    const auto [is_field, number] = found->second;
    if (!is_field || fields[number].info) return found->second;
  }
  for (const bool built_in : {false, true}) {
    for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
      if (loop->repeats == built_in && scalars[loop->variable].name == name) return Name{false, loop->variable};
    }
  }
  return std::nullopt;
}

std::vector<std::string> State::all_names() const {
  std::vector<std::string> names = foreseen;
  for (const auto& [name, unused] : names_) {
    if (find(name)) names.push_back(name);
  }
  for (const Loop& loop : loops) names.push_back(scalars[loop.variable].name);
  return names;
}

std::string State::describe(const Name& name) const {
  constexpr const char* kinds[] = {"a parameter", "a loop variable", "a result", "a histogram"};
  return name.is_field ? "a field" : kinds[static_cast<int>(scalars[name.number].kind)];
}

void State::require_free(const std::string& name, const char* wanted) const {
  if (!is_name(name))
    fail("'", name, "' cannot name ", wanted,
         ": a name has letters, digits and _, begins with no digit, and is not and, or, not");
  std::optional<Name> taken;
  if (const auto found = names_.find(name); found != names_.end()) taken = found->second;
  for (const Loop& loop : loops) {
    if (!loop.repeats && scalars[loop.variable].name == name) taken = Name{false, loop.variable};
  }
  if (taken) fail("'", name, "' is already ", describe(*taken), ", so it cannot name ", wanted);
}

int State::claim_field(const std::string& name) {
  if (const auto found = names_.find(name); found != names_.end() && found->second.is_field)
    return found->second.number;
  require_free(name, "a field");
  fields.push_back({name});
  return (names_[name] = {true, static_cast<int>(fields.size()) - 1}).number;
}

int State::claim_scalar(const std::string& name, Scalar::Kind kind) {
  if (const auto found = names_.find(name);
      found != names_.end() && !found->second.is_field && scalars[found->second.number].kind == kind) {
    return found->second.number;
  }
  require_free(name, kind == Scalar::Kind::parameter ? "a parameter" : "a result");
  scalars.push_back({name, kind});
  return (names_[name] = {false, static_cast<int>(scalars.size()) - 1}).number;
}

void State::enter_loop(const std::string& name, double passes) {
  if (!name.empty()) require_free(name, "a loop variable");
  const auto [place, added] = loop_variables_.try_emplace({name, loops.size()}, static_cast<int>(scalars.size()));
  if (added) scalars.push_back({name.empty() ? "step" : name, Scalar::Kind::loop});
  loops.push_back({place->second, name.empty(), passes});
}

void State::begin_pass(Index pass, double value) {
  loops.back().pass = pass;
  scalars[loops.back().variable].value = value;
  pass_ = nullptr;
}

void State::leave_loop() {
  loops.pop_back();
  pass_ = nullptr;
}

std::optional<Index> State::step() const {
  for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
    if (loop->repeats) return static_cast<Index>(scalar_value(loop->variable));
  }
  return std::nullopt;
}

double State::scalar_value(int number) const {
  const Scalar& scalar = scalars[number];
  if (!scalar.value) fail("'", scalar.name, "' has no value yet: the step that makes it has not run");
  return static_cast<double>(*scalar.value);
}

void State::set_result(int number, Value value) {
  if (!loops.empty() && !pass_) {
    LoopPass pass{passes_++, {}};
    for (const Loop& loop : loops)
      pass.variables.emplace_back(scalars[loop.variable].name, scalar_value(loop.variable));
    pass_ = std::make_shared<const LoopPass>(std::move(pass));
  }
  Scalar& scalar = scalars[number];
  scalar.value = value.whole ? static_cast<long double>(*value.whole) : value.number;
  if (!scalar.history.empty() && !scalar.history.front().pass) scalar.history.clear();
  scalar.history.push_back({std::move(value), pass_});
}

}  // namespace tessella::detail
