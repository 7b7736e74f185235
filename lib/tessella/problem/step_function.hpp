#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tessella/problem/report.hpp"

// This header needs no Kokkos.
namespace tessella {
namespace detail {
class PlannedStep;
}

/// The one step of a problem, planned once and then called on many arrays. `Problem::function` makes it. It holds no
/// cells and no workspace. One thread at a time may call it or its copies. Destroy it before Kokkos ends.
class StepFunction {
 public:
  explicit StepFunction(std::shared_ptr<detail::PlannedStep> planned) : planned_(std::move(planned)) {}

  /// The supplied fields that a call takes, sorted by name. Elements and weights are part of the plan instead.
  const std::vector<FieldSummary>& inputs() const;
  /// The fields that the step writes, with their declared types.
  const std::vector<FieldSummary>& outputs() const;
  std::size_t workspace_bytes() const;
  const std::vector<std::string>& warnings() const;

  /// Queues the step on its instance, and waits only if the step does so itself, as for a result. Each array has its
  /// field's type and shape, no gaps, and the problem's layout; no output overlaps another array. `workspace` lies in
  /// the instance's memory. Returns the results, or throws Error.
  std::map<std::string, ResultValue> run(std::span<const AnyArray> inputs, std::span<const AnyArray> outputs,
                                         std::span<std::byte> workspace) const;

 private:
  std::shared_ptr<detail::PlannedStep> planned_;
};

}  // namespace tessella
