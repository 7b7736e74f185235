#include "tessella/problem/report.hpp"

#include "tessella/core/detail/text.hpp"
#include "tessella/problem/detail/record.hpp"

namespace tessella {
namespace {

const std::vector<detail::Record>& history_of(const detail::RunRecord& record, const std::string& name) {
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
  const detail::Value& value = history_of(*record_, name).back().value;
  if (value.histogram) detail::fail("'", name, "' is a histogram, not one number");
  return value.number;
}

std::vector<double> Report::values(const std::string& name) const {
  const auto& history = history_of(*record_, name);
  if (const auto& histogram = history.back().value.histogram)
    return {histogram->counts.begin(), histogram->counts.end()};
  std::vector<double> numbers;
  numbers.reserve(history.size());
  for (const detail::Record& made : history) numbers.push_back(made.value.number);
  return numbers;
}

const std::vector<std::string>& Report::warnings() const { return record_->warnings; }
std::string Report::json() const { return detail::report_json(*record_); }

}  // namespace tessella
