#pragma once

#include "tessella/formula/detail/analysis/ranges.hpp"
#include "tessella/formula/detail/analysis/storing.hpp"
#include "tessella/problem/detail/planning/planner.hpp"

// What a formula of a problem's fields means: its grid, its precision, and the field that it makes.
namespace tessella::detail {

struct FieldFormula {
  const Formula* source;
  std::vector<int> fields{};  ///< that it names, in order
  FieldInfo info{};           ///< of its value
  bool wide = false;
  Exactness exactness = Exactness::inner;
  bool sizes_terms = false;  ///< whether to compute `size_of_terms` in its place

  /// The field, if the formula is nothing but its name.
  std::optional<int> bare_field() const {
    return fields.size() == 1 && source->syntax.expressions.size() == 1 ? std::optional(fields[0]) : std::nullopt;
  }
};

/// Looks up its fields, and settles its grid. `target` is what its value goes into; `beside` is a grid to agree with.
FieldFormula bind_formula(Planner& planner, const Formula& source, const std::optional<FieldInfo>& target = {},
                          const std::optional<Grid>& beside = {});

/// Adds the formula to a graph whose inputs are `fields`, and those to which it adds. Returns its root.
int lower_formula(Planner& planner, const FieldFormula& formula, std::vector<int>& fields, Graph& graph);
std::vector<GraphInput> graph_inputs(const State& state, const std::vector<int>& fields);

// In formula_types.cpp.
/// Makes its arithmetic, and its type if that is real, float64 where float32 would round a whole number. Returns the
/// values that it can have.
Range settle_precision(Planner& planner, FieldFormula& formula);
/// A formula that is assigned to a field, with the type and the boundary that the field has afterwards.
FieldFormula bind_assignment(Planner& planner, const Word& name, const Formula& source);
/// The same for the rate of a field, which keeps its boundary.
FieldFormula bind_rate(Planner& planner, const Word& name, const Formula& source);

// In formula_boundaries.cpp.
/// Gives each face of the value the rule that the formula would give beyond it, or none.
void settle_boundary(Planner& planner, FieldFormula& formula, Field& target);
/// The same for a filter with these weights. One that keeps a constant field makes the same quantity, with its
/// boundary.
void settle_boundary(const LinearRule& weights, const FieldInfo& in, FieldInfo& out, Field& target);
/// Throws, with the declaration to write, if the field has no rule on that face.
void require_boundary(const State& state, const Field& field, int axis, int side);

}  // namespace tessella::detail
