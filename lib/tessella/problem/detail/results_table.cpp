#include "tessella/problem/detail/results_table.hpp"

#include <algorithm>
#include <map>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

/// A pass's variables by column. Of nested repeats the innermost is `step`, and each around it has one more `outer_`.
std::vector<std::pair<std::string, double>> columns_of(const LoopPass* pass) {
  if (pass == nullptr) return {};
  auto variables = pass->variables;
  std::map<std::string, std::string> prefixes;
  for (auto variable = variables.rbegin(); variable != variables.rend(); ++variable) {
    std::string& prefix = prefixes[variable->first];
    variable->first.insert(0, prefix);
    prefix += "outer_";
  }
  return variables;
}

struct Row {
  const LoopPass* pass = nullptr;
  std::vector<const Value*> values;
};

}  // namespace

std::string results_table(const State& state, const std::vector<std::string>& names) {
  const Scalar unmade;
  std::vector<const Scalar*> results;
  for (const std::string& name : names) {
    const auto found = state.find(name);
    results.push_back(found && !found->is_field ? &state.scalars[found->number] : &unmade);
  }
  std::map<Index, Row> rows;
  std::vector<const Value*> constants(results.size());  // results from outside all loops stand in every row
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto& history = results[i]->history;
    for (const Record& record : history) {
      if (!history.front().pass) {
        constants[i] = &record.value;
        continue;
      }
      Row& row = rows[record.pass ? record.pass->serial : highest<Index>];
      row.pass = record.pass.get();
      row.values.resize(results.size());
      row.values[i] = &record.value;
    }
  }
  if (rows.empty() &&
      std::any_of(constants.begin(), constants.end(), [](const Value* value) { return value != nullptr; }))
    rows[0].values = constants;

  std::vector<std::string> variables;
  for (const auto& [serial, row] : rows) {
    for (const auto& [name, value] : columns_of(row.pass)) {
      if (std::count(variables.begin(), variables.end(), name) == 0) variables.push_back(name);
    }
  }
  std::vector<std::string> header = variables;
  for (std::size_t i = 0; i < results.size(); ++i)
    header.push_back(results[i]->kind == Scalar::Kind::histogram ? "low,high,count" : names[i]);
  std::string table = joined(header, ",") + "\n";
  for (const auto& [serial, row] : rows) {
    std::vector<std::string> cells(header.size());
    for (const auto& [name, value] : columns_of(row.pass))
      cells[std::find(variables.begin(), variables.end(), name) - variables.begin()] = text(value);
    if (const Histogram* histogram = row.values[0] != nullptr ? row.values[0]->histogram.get() : nullptr) {
      for (std::size_t bin = 0; bin < histogram->counts.size(); ++bin) {
        cells.back() = text(histogram->edges[bin], ',', histogram->edges[bin + 1], ',', histogram->counts[bin]);
        table += joined(cells, ",") + "\n";
      }
      continue;
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (const Value* value = row.values[i] != nullptr ? row.values[i] : constants[i])
        cells[variables.size() + i] = value->text();
    }
    table += joined(cells, ",") + "\n";
  }
  return table;
}

}  // namespace tessella::detail
