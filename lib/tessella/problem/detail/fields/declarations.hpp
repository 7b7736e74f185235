#pragma once

#include "tessella/problem/detail/planning/planner.hpp"

// The `fields` section. A declaration is planned like a step that writes one field.
namespace tessella::detail {

/// Completes what a file, values or a View `brought` by the planner's keys, which are a field's.
FieldInfo described_field(Planner& planner, const std::optional<FileInfo>& brought);

/// That of a bound field has no work.
StepPlan plan_declaration(const Context& context, State& state, const Declaration& declaration);

/// The declarations that have not been made. One that is `like` a step's output waits for that step.
class PendingDeclarations {
 public:
  explicit PendingDeclarations(const Model& model);

  /// Calls `declare` for each one whose time has come, unless the field has its cells from elsewhere.
  void declare_due(const State& state, const std::function<void(const Declaration&)>& declare);
  /// The loop's fresh fields no longer exist, and those that are declared are pending again.
  void begin_afresh(const Step& loop, State& state);

 private:
  const Model* model_;
  std::vector<const Declaration*> pending_;
};

}  // namespace tessella::detail
