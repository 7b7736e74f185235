#include "tessella/problem/detail/schema.hpp"

#include <nlohmann/json.hpp>

#include "tessella/problem/detail/document.hpp"
#include "tessella/problem/detail/fields.hpp"

namespace tessella::detail {
namespace {

using Json = nlohmann::ordered_json;

const char* const step_list = "#/definitions/steps";

Json map_of(const std::vector<Key>& keys) {
  Json map{{"type", "object"}, {"additionalProperties", false}};
  for (const Key& key : keys) {
    map["properties"][key.name] = {{"description", key.help}};
    if (key.required) map["required"].push_back(key.name);
  }
  if (!map.contains("required")) map["type"] = {"object", "null"};
  return map;
}

Json named(const Json& each) { return {{"type", {"object", "null"}}, {"additionalProperties", each}}; }

}  // namespace

std::string problem_schema(const StepDefinitions& steps) {
  const Json formula{{"type", {"string", "number", "boolean"}}};
  Json step{{"type", "object"}, {"minProperties", 1}, {"maxProperties", 1}, {"additionalProperties", false}};
  for (const StepDefinition& definition : steps) {
    Json keys = definition.keys.empty() ? named(formula) : map_of(definition.keys);
    keys["description"] = definition.summary;
    if (!definition.plan) keys["properties"]["steps"] = {{"$ref", step_list}};
    step["properties"][definition.name] = keys;
  }

  Json schema{{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "A problem file of tessella's"}};
  schema.update(map_of(problem_keys));
  schema["type"] = "object";
  Json& sections = schema["properties"];
  sections["version"]["type"] = "integer";
  sections["execution"].update(map_of(execution_keys));
  sections["grid"].update(map_of(grid_keys));
  sections["parameters"].update(named(formula));
  sections["fields"].update(named(map_of(field_keys)));
  sections["steps"] = {{"$ref", step_list}};
  schema["definitions"]["steps"] = {{"type", {"array", "null"}}, {"items", step}};
  return schema.dump(2) + "\n";
}

}  // namespace tessella::detail
