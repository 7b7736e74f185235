#pragma once

#include "tessella/problem/detail/planning/planner.hpp"

// Faces whose value is a formula of the position, the time or results.
namespace tessella::detail {

/// Whether it has only numbers and parameters.
bool is_fixed(const State& state, const Formula& formula);

/// Adds a face's formula to the graph, as if it were a cell's.
int lower_face(Planner& planner, const FaceFormula& formula, const Grid& grid, Graph& graph);

/// The rules with the values that they have now, on which the plan then depends. Throws if one varies along its face.
FaceRules even_faces(Planner& planner, FaceRules rules, const Grid& grid);

/// Throws if a face's formula names what never exists, even if no step reads that face.
void check_face_names(const Model& model, const State& at_end);

}  // namespace tessella::detail
