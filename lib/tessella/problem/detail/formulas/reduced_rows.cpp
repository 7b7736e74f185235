#include "tessella/problem/detail/formulas/reduced_rows.hpp"

#include <algorithm>

namespace tessella::detail {
namespace {

RowFormula on_rows(const State& state, const Formula& formula, int table) {
  const Scalar& result = state.scalars[table];
  return {state, formula, result.name + ".", result.header.names()};
}

/// These columns of its latest rows; or, behind the batch that has made it, of all files' rows.
RegionTable rows_of(const State& state, const Scalar& result, const std::vector<std::string>& used,
                    const std::set<std::string>& batches) {
  const History& history = result.history;
  if (history.empty()) fail("'", result.name, "' has no value yet: the step that makes it has not run");
  const auto variables = state.passes.variables(history.pass(history.size() - 1));
  const auto is_file = [&](const auto& variable) { return batches.contains(std::string(variable.first)); };
  std::size_t first = history.size() - 1;
  if (std::ranges::any_of(variables, is_file)) {
    const State::Recent recent = state.recent_values(history, variables.size());
    if (std::ranges::any_of(std::span(variables).subspan(recent.shared), is_file)) first = recent.first;
  }
  std::vector<RegionTable::Column> columns;
  for (std::size_t number = first; number < history.size(); ++number) {
    const auto stored = history.value(number).table;
    const RegionTable part = stored ? stored->copy(used) : RegionTable();
    if (columns.empty()) {
      columns = part.columns();
      continue;
    }
    for (RegionTable::Column& column : columns)
      std::ranges::copy(part.column(column.name).bits, std::back_inserter(column.bits));
  }
  return RegionTable(std::move(columns));
}

}  // namespace

std::optional<int> table_in(const State& state, const Formula& formula) {
  for (const std::string& name : names_in(formula.syntax)) {
    const std::string owner = name.substr(0, name.find('.'));
    if (owner == name) continue;
    const auto found = state.find(owner);
    if (!found) formula.fail(not_found("table", owner, state.all_names()));
    if (found->is_field || state.scalars[found->number].header.columns().empty())
      formula.fail("'", owner, "' is ", state.describe(*found), ", so it has no columns; 'measure' makes a table");
    return found->number;
  }
  return std::nullopt;
}

std::optional<ReducedRows> ReducedRows::of(const Planner& planner, const Formula& values) {
  std::optional<int> table = table_in(planner.state, values);
  if (const auto* where = planner.keys.find<Formula>("where"); where != nullptr && !table)
    table = table_in(planner.state, *where);
  return table ? std::optional(ReducedRows(planner, values, *table)) : std::nullopt;
}

ReducedRows::ReducedRows(const Planner& planner, const Formula& values, int table)
    : table_(table), values_(on_rows(planner.state, values, table)) {
  if (const auto* where = planner.keys.find<Formula>("where")) where_ = on_rows(planner.state, *where, table);
  for (const Step* loop : planner.context.model.all_steps) {
    const std::string& name = loop->head.variable.word;
    if (loop->is_batch()) batch_variables_.insert(loop->head.over_files ? Passes::file_variable(name) : name);
  }
  if (values_.is_bare()) type_ = planner.state.scalars[table].header.column(values_.columns()[0]).type;
}

void ReducedRows::each(const StepArguments& call, const Sample::Visit& visit) const {
  std::vector<std::string> used = values_.columns();
  if (where_) used.insert(used.end(), where_->columns().begin(), where_->columns().end());
  const RegionTable table = rows_of(call.state, call.state.scalars[table_], used, batch_variables_);
  std::vector<std::uint64_t> bits(table.rows());
  if (values_.is_bare()) {
    bits = table.column(values_.columns()[0]).bits;
  } else {
    std::ranges::transform(values_.values(call.state, table), bits.begin(), std::bit_cast<std::uint64_t, double>);
  }
  if (where_) {
    const std::vector<double> holds = where_->values(call.state, table);
    std::size_t kept = 0;
    for (std::size_t row = 0; row < bits.size(); ++row) {
      if (holds[row] != 0) bits[kept++] = bits[row];
    }
    bits.resize(kept);
  }
  if (bits.empty()) return;
  const Array rows = packed_array(nullptr, type_, 1, {{}, {1, 1, std::ssize(bits)}});
  const Buffer memory = call.space.allocate("tessella::column", rows.bytes());
  call.space.upload(memory.get(), bits.data(), rows.bytes());
  visit(rows.with_data(memory.get()), nullptr);
}

}  // namespace tessella::detail
