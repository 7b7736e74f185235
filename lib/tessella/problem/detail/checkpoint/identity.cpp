#include "tessella/problem/detail/checkpoint/identity.hpp"

#include <algorithm>
#include <set>

#include "tessella/io/detail/words.hpp"
#include "tessella/problem/detail/planning/scalar_formula.hpp"

namespace tessella::detail {
namespace {

/// The name and the key in "fields.NAME.KEY...", or nothing.
std::pair<std::string, std::string> field_and_key(const std::string& path) {
  if (!path.starts_with("fields.")) return {};
  const std::size_t name_end = std::min(path.find('.', 7), path.size());
  const std::string rest = path.substr(std::min(name_end + 1, path.size()));
  return {path.substr(0, name_end), rest.substr(0, rest.find('.'))};
}

}  // namespace

Identity identity_of(const Context& context, const Trace& trace) {
  const Model& model = context.model;
  const State initial = context.initial_state();
  Identity identity;
  for (const Step* step : model.all_steps) {
    if (!step->repeats()) continue;
    const char* key = step->evolves() ? "to" : "times";
    if (const auto end = initial_value(initial, step->keys.at<Formula>(key), model.grid))
      identity.times[step->path + "." + key] = {*end, step->number, step->end, step->head.until.has_value()};
  }
  std::set<std::string> mentioned;
  for (const auto& [path, spelling] : model.spellings) {
    if (identity.times.contains(path)) continue;
    identity.values[path] = spelling.text;
    mentioned.insert(spelling.names.begin(), spelling.names.end());
  }
  for (const Scalar& parameter : initial.scalars) {
    if (mentioned.contains(parameter.name))
      identity.values["parameters." + parameter.name] = text(parameter.value.value_or(0));
  }
  for (const Contract* declared : trace.declarations()) {
    const Contract::Write& write = declared->writes[0];
    identity.values["fields." + trace.state.fields[write.field].name] = write.info.text();
  }
  identity.values["execution.flush_subnormals"] = model.execution.flush_subnormals ? "true" : "false";
  return identity;
}

Identity with_upgrade_edits(Identity then, const Identity& now) {
  static const std::set<std::string> added_keys{"spacing", "length_unit", "calibration", "decimal", "series",
                                                "channel", "skip_rows",   "boundary",    "type"};
  const std::map<std::string, std::string> before = then.values;
  for (const char* section : {"fields", "grid"}) {
    if (!now.values.contains(section)) then.values.erase(section);  // it was empty
  }
  for (const auto& [path, value] : now.values) {
    const auto [field, key] = field_and_key(path);
    const auto old = before.find(path);
    const bool is_new_key =
        added_keys.contains(key) || path.starts_with("grid.boundary") || path.starts_with("parameters.");
    const bool may_change =
        key == "origin" || (path.starts_with("steps.") && path.ends_with(".file")) ||
        (old != before.end() && path.starts_with("steps.") && old->second.find("random(") != std::string::npos);
    if (may_change || (old == before.end() && (is_new_key || (!field.empty() && !before.contains(field)))))
      then.values[path] = value;
    if (key == "type" && old == before.end()) then.values[field] = now.values.at(field);
  }
  return then;
}

void require_continuation(const Identity& then, const Identity& now, int position) {
  const auto differ = [](const std::string& path, const auto&... how) {
    fail("is from a different problem: ", path, how...);
  };
  // A solve that fails advises to change these.
  const auto may_differ = [](const std::string& path) {
    return std::ranges::any_of(
        std::array{".solve.tolerance", ".solve.max_iterations", ".solve.method", ".tortuosity.tolerance"},
        [&](const char* key) { return path.ends_with(key); });
  };
  for (const auto& [path, value] : then.values) {
    if (may_differ(path)) continue;
    const auto found = now.values.find(path);
    if (found == now.values.end()) differ(path, " was ", in_quotes(value), " there, and is missing here");
    if (found->second != value)
      differ(path, " was ", in_quotes(value), " there, and is ", in_quotes(found->second), " here");
  }
  for (const auto& [path, value] : now.values) {
    if (!then.values.contains(path) && !may_differ(path))
      differ(path, " is ", in_quotes(value), " here, and was missing there");
  }
  for (const auto& [path, loop] : now.times) {
    const double before = then.times.contains(path) ? then.times.at(path).times : loop.times;
    const bool ended = position == loop.step || position >= loop.end;
    if (loop.times < before || (loop.times > before && ended && !loop.has_until)) {
      differ(path, " was ", before, " there, and is ", loop.times, " here",
             loop.times < before ? "; it may only grow" : ", but that loop had ended by then");
    }
  }
}

}  // namespace tessella::detail
