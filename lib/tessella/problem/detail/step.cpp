#include "tessella/problem/detail/step.hpp"

#include <algorithm>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {

// One line for each file in steps/.
#define TESSELLA_STEPS(FILE) \
  FILE(morphology)           \
  FILE(distance)             \
  FILE(thickness)            \
  FILE(filters)              \
  FILE(update)               \
  FILE(solve)                \
  FILE(permute)              \
  FILE(crop)                 \
  FILE(project)              \
  FILE(reduce)               \
  FILE(probe)                \
  FILE(histogram)            \
  FILE(compute)              \
  FILE(check)                \
  FILE(write)                \
  FILE(preview)              \
  FILE(checkpoint)           \
  FILE(loops)

#define TESSELLA_DECLARE(file) void define_##file(StepDefinitions& steps);
TESSELLA_STEPS(TESSELLA_DECLARE)

const StepDefinitions& built_in_steps() {
  static const StepDefinitions all = [] {
    StepDefinitions steps;
#define TESSELLA_DEFINE(file) define_##file(steps);
    TESSELLA_STEPS(TESSELLA_DEFINE)
    return steps;
  }();
  return all;
}

std::vector<std::string> names_of(const std::vector<Key>& keys) {
  std::vector<std::string> names(keys.size());
  std::transform(keys.begin(), keys.end(), names.begin(), [](const Key& key) { return key.name; });
  return names;
}

const StepDefinition& step_named(const StepDefinitions& steps, const std::string& name) {
  std::vector<std::string> names;
  for (const StepDefinition& step : steps) {
    if (step.name == name) return step;
    names.push_back(step.name);
  }
  const std::string hint = suggestion(name, names);
  fail("unknown step '", name, "'", hint.empty() ? "; the steps are " + joined(names) : hint);
}

std::string step_help(const StepDefinitions& steps, const std::string& name) {
  const auto line = [](std::string head, const std::string& rest) {
    head.resize(std::max<std::size_t>(head.size() + 1, 17), ' ');
    return "  " + head + rest + "\n";
  };
  std::string help;
  if (name.empty()) {
    for (const StepDefinition& step : steps) help += line(step.name, step.summary);
    return help;
  }
  const StepDefinition& step = step_named(steps, name);
  help = step.name + ": " + step.summary + "\n";
  for (const Key& key : step.keys) help += line(key.name, key.help + (key.required ? " (required)" : ""));
  return help;
}

}  // namespace tessella::detail
