#pragma once

#include "tessella/problem/detail/formulas/field_formulas.hpp"

namespace tessella::detail {

/// Fails a run in which a formula would round a whole number. Only the fields' cells can tell.
class ExactnessCheck {
 public:
  /// None if the types of its fields rule that out.
  static std::optional<ExactnessCheck> for_formula(Planner& planner, const FieldFormula& formula);

  /// Collective. Takes a pass over each integer field whose statistics are not known.
  void run(const StepArguments& call, std::byte* workspace) const;

 private:
  int first_inexact_node(const std::vector<Range>& fields, const std::function<Range(int)>& scalar) const;

  FieldFormula formula_{};
  DistributionPtr grid_;
  std::vector<int> fields_;
  Graph graph_;
  int root_ = 0;
};

}  // namespace tessella::detail
