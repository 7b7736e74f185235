#pragma once

#include "tessella/formula/detail/ir/graph.hpp"

namespace tessella::detail {

/// One face of a grid, with the rule that each of a formula's fields has there. None is periodic.
struct FormulaFace {
  int axis;
  int side;
  double spacing;
  std::vector<FaceRule> fields;
};

/// Whether the formula, computed beyond the face, gives what `rule` makes of its values inside, whatever the cells
/// hold.
///
/// It compares the two on random cells in a finite field, with a stand-in of the same symmetries for each function
/// (Gulwani and Necula, Discovering Affine Equalities Using Random Interpretation, 2003). It may miss an identity, but
/// finds a false one only with a chance of about 2^-50.
bool obeys_rule(const Graph& graph, int root, const FormulaFace& face, const FaceRule& rule);

/// Whether its positions along a periodic axis do no harm: a period further on, it has the same values. This is judged
/// on a few cells.
bool repeats_along(const Graph& graph, int root, int axis, const Index3& shape);

/// The formula's value where each of its fields has the value of its rule, if that settles it.
std::optional<double> value_on_face(const Graph& graph, int root, const FormulaFace& face);

}  // namespace tessella::detail
