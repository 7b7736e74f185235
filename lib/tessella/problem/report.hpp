#pragma once

#include <memory>
#include <string>
#include <vector>

namespace tessella {
namespace detail {
struct RunRecord;
}

/// What a run found.
class Report {
 public:
  explicit Report(detail::RunRecord record);

  /// A result's latest value. Throws if the run made no number of that name.
  double result(const std::string& name) const;
  /// Each value that a loop made, or a histogram's latest counts.
  std::vector<double> values(const std::string& name) const;
  const std::vector<std::string>& warnings() const;
  /// As the driver's --report.
  std::string json() const;

 private:
  std::shared_ptr<const detail::RunRecord> record_;
};

}  // namespace tessella
