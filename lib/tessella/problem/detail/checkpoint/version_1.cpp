#include <algorithm>
#include <bit>

#include "tessella/io/detail/words.hpp"
#include "tessella/problem/detail/checkpoint/format.hpp"

// The migration of checkpoints of version 1.
namespace tessella::detail::checkpoint {
namespace {

Int128 whole_from(const std::string& digits) {
  Int128 whole = 0;
  const std::size_t first = digits.starts_with('-') ? 1 : 0;
  if (digits.size() > 38 || digits.find_first_not_of("0123456789", first) != std::string::npos) damaged(digits);
  for (const char digit : digits.substr(first)) whole = 10 * whole + (digit - '0');
  return first == 1 ? -whole : whole;
}

void add_value(const Json& json, Index pass, History& history) {
  if (json.is_string()) return history.add({static_cast<double>(number_from(json))}, pass);
  if (json.contains("whole")) return history.add(Value::of_whole(whole_from(json.at("whole"))), pass);
  Words edges;
  for (const double edge : json.at("edges")) edges.push_back(std::bit_cast<std::uint64_t>(edge));
  const Words counts = json.at("counts");
  if (edges.size() != counts.size() + 1) damaged("a histogram without its edges");
  history.add({0, {}, Histogram{edges, counts}}, pass);
}

using Fields = std::vector<std::pair<std::string, FieldInfo>>;

/// Each field as validation found it: as declared, or else last written up to the end of that step.
std::map<std::string, FieldInfo> validated_fields(const Trace& trace, std::optional<int> position) {
  std::map<std::string, FieldInfo> fields, latest;
  for (const Trace::Event& event : trace.events) {
    const bool counts = position ? event.contract != nullptr : event.kind == Trace::Event::Kind::declaration;
    for (std::size_t i = 0; counts && i < event.contract->writes.size(); ++i)
      latest[trace.state.fields[event.contract->writes[i].field].name] = event.contract->writes[i].info;
    if (position && event.step != nullptr && event.step->number == *position) fields = latest;
  }
  return fields.empty() ? latest : fields;
}

/// Version 1 had 1 for a spacing that is unknown. Where the problem now states it, that goes for what was made of the
/// field too.
void take_new_spacings(const Identity& then, const Identity& now, const Trace& trace, Fields& fields) {
  const auto declared = validated_fields(trace, std::nullopt);
  for (const auto& [name, saved] : Fields(fields)) {
    const std::string key = "fields." + name + ".spacing";
    if (then.values.contains(key) || !now.values.contains(key) || !declared.contains(name)) continue;
    const Grid& stated = declared.at(name).grid;
    for (auto& [other, info] : fields) {
      const bool has_own = then.values.contains("fields." + other + ".spacing");
      if (!has_own && info.grid.rank == saved.grid.rank && info.grid.spacing == saved.grid.spacing)
        info.grid.respace(stated.spacing, stated.rank);
    }
  }
}

}  // namespace

void complete_version_1_fields(const Identity& then, const Identity& now, const Trace& trace, int position,
                               Fields& fields) {
  take_new_spacings(then, now, trace, fields);
  const auto validated = validated_fields(trace, position);
  const bool origins_changed = std::ranges::any_of(now.values, [&](const auto& entry) {
    return entry.first.ends_with(".origin") &&
           (!then.values.contains(entry.first) || then.values.at(entry.first) != entry.second);
  });
  for (auto& [name, info] : fields) {
    const auto found = validated.find(name);
    if (found == validated.end() || found->second.grid.rank != info.grid.rank) continue;
    const FieldInfo& meant = found->second;
    // A loop that permutes the field has left its rules in any order.
    if (!std::ranges::is_permutation(info.rules, meant.rules)) info.rules = meant.rules;
    info.rule_basis = meant.rule_basis;
    info.origin_basis = meant.origin_basis;
    if (origins_changed && meant.grid.shape == info.grid.shape) info.grid.move_to(meant.grid.origin, info.grid.rank);
  }
}

Index read_version_1_results(const Json& state, Passes& passes, std::vector<Scalar>& results) {
  std::map<Index, Index> numbers;
  for (const auto& entry : state.at("passes").items())
    numbers[number_in<Index>(entry.key()).value_or(0)] = Passes::none;
  for (auto& [serial, number] : numbers) {
    for (const Json& variable : state.at("passes").at(text(serial)))
      number = passes.add(number, variable.at(0), static_cast<double>(number_from(variable.at(1))));
  }
  const auto number_of = [&](const Json& serial) {
    if (!serial.is_null() && !numbers.contains(serial)) damaged("a result without its pass");
    return serial.is_null() ? Passes::none : numbers.at(serial);
  };
  Index outside = Passes::none;
  for (const Json& result : state.at("results")) {
    History& history = results.emplace_back(Scalar{result.at("name")}).history;
    for (const Json& record : result.at("history")) {
      const bool after_loop = record.at(0).is_null() && history.from_loop();
      if (after_loop && outside == Passes::none) outside = passes.add(Passes::none, "", 0);
      add_value(record.at(1), after_loop ? outside : number_of(record.at(0)), history);
    }
  }
  return number_of(state.at("pass"));
}

}  // namespace tessella::detail::checkpoint
