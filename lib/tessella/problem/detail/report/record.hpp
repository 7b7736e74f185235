#pragma once

#include <functional>

#include "tessella/problem/detail/planning/state.hpp"
#include "tessella/problem/report.hpp"

namespace tessella::detail {

/// What stands behind a Report.
struct RunRecord {
  Summary summary{};
  std::vector<Scalar> results{};
  std::map<std::string, AnyArray> fields{};
};

ResultValue owned_copy(const Value& value);

/// Gives `sink` the report's JSON piece by piece, as the results may be many.
void write_report(const RunRecord& record, const std::function<void(std::string_view)>& sink);

}  // namespace tessella::detail
