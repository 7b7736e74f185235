#include "tessella/problem/report.hpp"

#include <algorithm>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/format.hpp"
#include "tessella/problem/detail/report/record.hpp"

namespace tessella {
namespace {

const detail::History& history_of(const detail::RunRecord& record, const std::string& name) {
  std::vector<std::string> names;
  for (const detail::Scalar& result : record.results) {
    if (result.name == name) return result.history;
    names.push_back(result.name);
  }
  detail::fail("the run made no result '", name, "'", detail::suggestion(name, names));
}

}  // namespace

Report::Report(detail::RunRecord record) : record_(std::make_shared<const detail::RunRecord>(std::move(record))) {}

double Report::result(const std::string& name) const {
  const detail::Value value = history_of(*record_, name).last();
  if (value.histogram) detail::fail("'", name, "' is a histogram, not one number");
  if (value.table) detail::fail("'", name, "' is a table, not one number");
  return value.number;
}

std::vector<double> Report::values(const std::string& name) const {
  const auto& history = history_of(*record_, name);
  if (const auto histogram = history.last().histogram) return {histogram->counts.begin(), histogram->counts.end()};
  std::vector<double> numbers;
  numbers.reserve(history.size());
  for (std::size_t i = 0; i < history.size(); ++i) {
    const detail::Value value = history.value(i);
    if (value.table && !value.table->holds_points()) detail::fail("'", name, "' is a table, which Report::table gives");
    std::ranges::copy(value.table ? value.table->point_values() : std::vector{value.number},
                      std::back_inserter(numbers));
  }
  return numbers;
}

RegionTable Report::table(const std::string& name) const {
  const auto stored = history_of(*record_, name).last().table;
  if (!stored) detail::fail("'", name, "' is no table");
  return stored->copy(stored->header().names());
}

ResultValue Report::value(const std::string& name, std::size_t number) const {
  const auto& history = history_of(*record_, name);
  if (number >= history.size()) detail::fail("'", name, "' has ", history.size(), " values, so none numbered ", number);
  return detail::owned_copy(history.value(number));
}

std::vector<std::string> Report::kept_fields() const {
  std::vector<std::string> names;
  names.reserve(record_->fields.size());
  for (const auto& [name, cells] : record_->fields) names.push_back(name);
  return names;
}

AnyArray Report::field(const std::string& name) const {
  const auto found = record_->fields.find(name);
  if (found == record_->fields.end())
    detail::fail("the report has no field '", name, "': RunOptions::keep does not name it, or the run did not make it");
  return found->second;
}

const Summary& Report::summary() const { return record_->summary; }

void Report::save(const std::filesystem::path& file) const {
  detail::with_path(file, [&] {
    detail::OutputFile output(file);
    detail::write_bytes(output, detail::Coding::plain, std::bind_front(detail::write_report, std::cref(*record_)));
    output.commit();
  });
}

std::string Report::json() const {
  std::string json;
  detail::write_report(*record_, [&](std::string_view piece) { json += piece; });
  return json;
}

}  // namespace tessella
