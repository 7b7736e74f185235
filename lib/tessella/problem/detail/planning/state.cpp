#include "tessella/problem/detail/planning/state.hpp"

#include <algorithm>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {

const FieldInfo& Field::now() const {
  if (!info) fail("'", name, "' has no value yet: the step that makes it has not run");
  return *info;
}

void Field::assign(const FieldInfo& made) {
  info = made;
  if (++version > 1) known = nullptr;
}

std::optional<State::Name> State::find(const std::string& name) const {
  if (const auto found = names_.find(name); found != names_.end()) {
    const auto [is_field, number] = found->second;
    if (!is_field || fields[number].info) return found->second;
  }
  for (const bool built_in : {false, true}) {
    for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
      if (loop->repeats() == built_in && scalars[loop->variable].name == name) return Name{false, loop->variable};
    }
  }
  if (names_.contains(name)) return std::nullopt;  // a field that is still to be made hides the time too
  if (time >= 0 && name == "t") return Name{false, time};
  if (name == "dt" && evolve() != nullptr) return Name{false, time_step};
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
  constexpr const char* kinds[] = {"a parameter", "a loop variable", "a result", "a probe of several points",
                                   "a histogram", "a table"};
  if (!name.is_field && name.number == time) return "the time";
  if (!name.is_field && scalars[name.number].is_file) return "a file";
  return name.is_field ? "a field" : kinds[static_cast<int>(scalars[name.number].kind)];
}

void State::require_free(const std::string& name, const char* wanted) const {
  if (!is_name(name))
    fail("'", name, "' cannot name ", wanted,
         ": a name has letters, digits and _, begins with no digit, and is not and, or, not");
  if (const Definition* defined = definitions != nullptr ? definitions->find(name) : nullptr) {
    fail("'", name, "' is already ", defined->kind(), " (", defined->where, "), so it cannot name ", wanted,
         defined->is_field ? "; for all components, write " + name + "(i)" : "");
  }
  std::optional<Name> taken;
  if (const auto found = names_.find(name); found != names_.end()) taken = found->second;
  for (const Loop& loop : loops) {
    if (!loop.repeats() && scalars[loop.variable].name == name) taken = Name{false, loop.variable};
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

void State::enter_loop(const Step& step, double count, bool rises) {
  const Word& variable = step.head.variable;
  const std::string& name = variable.word;
  if (!name.empty()) variable.blame([&] { require_free(name, "a loop variable"); });
  const auto [place, added] = loop_variables_.try_emplace(
      {step.head.over_files ? Passes::file_variable(name) : name, loops.size()}, static_cast<int>(scalars.size()));
  if (added)
    scalars.push_back(
        {.name = name.empty() ? "step" : name, .kind = Scalar::Kind::loop, .is_file = step.head.over_files});
  loops.push_back({&step, place->second, count, 0, passes.size()});
  loops.back().rises = rises;
  outside_row = Passes::none;
}

void State::begin_pass(Index pass, double value) {
  loops.back().pass = pass;
  scalars[loops.back().variable].value = value;
  loops.back().row = loops.back().outer = Passes::none;
  if (loops.back().step->head.over_files) files_met = greater(files_met, static_cast<std::size_t>(value) + 1);
  if (start_ && loops.back().step->contains(first_evolve_)) scalars[time].value = start_;
}

void State::add_time(const Step& first_evolve, std::optional<double> start) {
  first_evolve_ = first_evolve.number;
  start_ = start;
  time = static_cast<int>(scalars.size());
  time_step = time + 1;
  scalars.push_back({"t", Scalar::Kind::loop, start});
  scalars.push_back({"dt", Scalar::Kind::loop});
}

const Loop* State::evolve() const {
  const auto found = std::ranges::find_if(loops, [](const Loop& loop) { return loop.step->evolves(); });
  return found != loops.end() ? &*found : nullptr;
}

void State::set_clock(const Clock& clock) {
  loops.back().clock = clock;
  scalars[time].value = clock.time;
  scalars[time_step].value = clock.dt;
}

void State::leave_loop() {
  const Scalar& variable = scalars[loops.back().variable];
  if (variable.is_file)
    files_met = greater(files_met, static_cast<std::size_t>(variable.value.value_or(0)) + 2);  // with its list's end
  loops.pop_back();
}

void State::forget(const std::set<std::string>& names) {
  for (const std::string& name : names) {
    const auto found = find(name);
    if (!found || !found->is_field) continue;
    Field& field = fields[found->number];
    field = {name, field.declaration, field.binding, field.declared, field.keeps_boundary, {}, field.version};
  }
}

std::optional<Index> State::step() const {
  for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
    if (loop->repeats()) return static_cast<Index>(scalar_value(loop->variable));
  }
  return std::nullopt;
}

double State::scalar_value(int number) const {
  const Scalar& scalar = scalars[number];
  if (!scalar.value) fail("'", scalar.name, "' has no value yet: the step that makes it has not run");
  return static_cast<double>(*scalar.value);
}

Index State::add_pass(std::size_t depth) {
  if (depth > 0 && loops[depth - 1].outer == Passes::none) add_pass(depth - 1);
  Loop& loop = loops[depth];
  loop.outer = passes.add(depth > 0 ? loops[depth - 1].outer : Passes::none, scalars[loop.variable].pass_name(),
                          scalar_value(loop.variable));
  if (loop.step->evolves()) loop.outer = passes.add(loop.outer, "t", loop.clock.time);
  return loop.outer;
}

void State::set_result(int number, const Value& value) {
  Scalar& scalar = scalars[number];
  Index& row = loops.empty() ? outside_row : loops.back().row;
  const bool needs_row = !loops.empty() || scalar.history.from_loop();
  if (needs_row && row == Passes::none)
    row = loops.empty() ? passes.add(Passes::none, "", 0) : add_pass(loops.size() - 1);
  scalar.value = value.whole ? static_cast<long double>(*value.whole) : value.number;
  scalar.history.add(value, needs_row ? row : Passes::none);
}

std::vector<std::pair<std::string, double>> State::open_variables() const {
  std::vector<std::pair<std::string, double>> open;
  for (const Loop& loop : loops) {
    open.emplace_back(scalars[loop.variable].pass_name(), scalar_value(loop.variable));
    if (loop.step->evolves()) open.emplace_back("t", loop.clock.time);
  }
  return open;
}

State::Recent State::recent_values(const History& history, std::size_t most_shared) const {
  const auto open = open_variables();
  const auto shared_with = [&](std::size_t number) {
    const auto is_same = [](const auto& a, const auto& b) { return a.first == b.first && a.second == b.second; };
    const auto made = passes.variables(history.pass(number));
    return static_cast<std::size_t>(std::ranges::mismatch(open, made, is_same).in1 - open.begin());
  };
  const std::size_t shared = lesser(most_shared, shared_with(history.size() - 1));
  std::size_t first = shared == 0 ? 0 : history.size() - 1;
  while (first > 0 && shared_with(first - 1) >= shared) --first;
  return {first, shared};
}

std::vector<Index> State::open_rows() const {
  std::vector<Index> rows{outside_row};
  for (const Loop& loop : loops) rows.push_back(loop.row);
  std::erase(rows, Passes::none);
  std::sort(rows.begin(), rows.end());
  return rows;
}

}  // namespace tessella::detail
