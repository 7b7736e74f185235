#include "tessella/problem/detail/steps/solver/face_values.hpp"

#include <algorithm>

#include "tessella/formula/detail/ir/ghosts.hpp"
#include "tessella/problem/detail/formulas/varying_faces.hpp"

namespace tessella::detail {

SolverFaces::SolverFaces(Planner& planner, const FaceRules& rules, const Grid& grid) {
  for (int face = 0; face < 6; ++face) {
    const int axis = face / 2;
    const FaceFormula* formula = rules[axis][face % 2].formula;
    if (formula == nullptr) continue;
    Box3 layer = grid.box();
    layer.begin[axis] = face % 2 == 0 ? 0 : grid.shape[axis] - 1;
    layer.end[axis] = layer.begin[axis] + 1;
    const int node = value_beside_face(graph_, grid, axis, face % 2, lower_face(planner, *formula, grid, graph_));
    faces_.push_back(
        {face, node, packed_array(nullptr, Type::float64, 3, intersection(layer, planner.distribution(grid).own()))});
  }
}

void SolverFaces::set(const StepArguments& call, Load& load) {
  const ScalarValues scalars = [&](int scalar) { return call.state.scalar_value(scalar); };
  for (Face& face : faces_) {
    FaceRule& rule = load.rules[face.number / 2][face.number % 2];
    const bool is_even = graph_[face.node].uniform();
    rule.value = is_even ? graph_.value_of(face.node, scalars) : 1;
    if (is_even || face.cells.box.empty()) continue;
    if (!face.memory || graph_.has_scalars()) {
      std::vector<Index3> cells;
      each_cell(face.cells.box, [&](const Index3& cell) { cells.push_back(cell); });
      const std::vector<double> values = graph_.values_in(face.node, cells, scalars);
      if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
        rule.formula->fail("this value is not finite somewhere on its face");
      if (!face.memory) face.memory = call.space.allocate("tessella::face", face.cells.bytes());
      call.space.upload(face.memory.get(), values.data(), face.cells.bytes());
    }
    load.face_factors[face.number].cells = face.cells.with_data(face.memory.get());
  }
}

}  // namespace tessella::detail
