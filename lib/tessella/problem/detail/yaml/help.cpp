#include "tessella/problem/detail/yaml/help.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tessella/problem/detail/model/keys.hpp"

namespace tessella::detail {
namespace {

using Json = nlohmann::ordered_json;

const char* const step_list = "#/definitions/steps";

Json map_of(const std::vector<StepKey>& keys) {
  Json map{{"type", "object"}, {"additionalProperties", false}};
  for (const StepKey& key : keys) {
    map["properties"][key.name] = {{"description", key.help}};
    if (key.required) map["required"].push_back(key.name);
  }
  if (!map.contains("required")) map["type"] = {"object", "null"};
  return map;
}

Json named(const Json& each) { return {{"type", {"object", "null"}}, {"additionalProperties", each}}; }

std::string help_line(std::string head, const std::string& rest) {
  head.resize(std::max<std::size_t>(head.size() + 1, 17), ' ');
  return "  " + head + rest + "\n";
}

}  // namespace

std::string help_text(const std::vector<StepKind>& kinds, const std::string& subject) {
  std::string help;
  if (subject.empty()) {
    for (const StepKind& kind : kinds) help += help_line(kind.name, kind.summary);
    return help;
  }
  const std::vector<StepKind> sections{
      {"fields", "the arrays that a problem begins with", field_keys(), nullptr},
      {"define", "NAME: formula, NAME(a, b): formula of a and b, or NAME: [a table]; or NAME with these keys",
       definition_keys(), nullptr}};
  const auto section = std::ranges::find(sections, subject, &StepKind::name);
  const StepKind& kind = section != sections.end() ? *section : kind_named(kinds, subject);
  help = kind.name + ": " + kind.summary + "\n";
  for (const StepKey& key : kind.keys) help += help_line(key.name, key.help + (key.required ? " (required)" : ""));
  return help;
}

std::string problem_schema(const std::vector<StepKind>& kinds) {
  const Json formula{{"type", {"string", "number", "boolean"}}};
  Json step{{"type", "object"}, {"minProperties", 1}, {"maxProperties", 1}, {"additionalProperties", false}};
  for (const StepKind& kind : kinds) {
    Json keys = kind.traits.assigns ? named(formula) : map_of(kind.keys);
    keys["description"] = kind.summary;
    if (!kind.plan) keys["properties"]["steps"] = {{"$ref", step_list}};
    if (std::ranges::count(kind.keys, KeyType::rates, &StepKey::type) > 0)
      keys["properties"]["rates"].update(named(formula));
    step["properties"][kind.name] = keys;
  }

  Json schema{{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "A problem file of tessella's"}};
  schema.update(map_of(problem_keys()));
  schema["type"] = "object";
  Json& sections = schema["properties"];
  sections["version"]["type"] = "integer";
  sections["execution"].update(map_of(execution_keys()));
  sections["grid"].update(map_of(grid_keys()));
  sections["parameters"].update(named(formula));
  sections["define"].update(named({{"anyOf", {formula, {{"type", "array"}}, map_of(definition_keys())}}}));
  sections["fields"].update(named(map_of(field_keys())));
  sections["steps"] = {{"$ref", step_list}};
  schema["definitions"]["steps"] = {{"type", {"array", "null"}}, {"items", step}};
  return schema.dump(2) + "\n";
}

}  // namespace tessella::detail
