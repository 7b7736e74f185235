#pragma once

#include "tessella/formula/detail/ir/graph.hpp"
#include "tessella/formula/detail/ir/grid.hpp"

// Faces whose value is a formula. A ghost cell is affine in that value, so kernels read it as if the value were 0, and
// the graph adds the rest.
namespace tessella::detail {

/// A face's formula, lowered as if it were a cell's.
using FaceValues = std::function<int(const FaceFormula&)>;

/// The face's value beside each cell.
int value_beside_face(Graph& graph, const Grid& grid, int axis, int side, int value);

/// What such faces add to each cell's read at that offset; or nothing, if it crosses none.
std::optional<int> ghost_correction(Graph& graph, const Grid& grid, const FaceRules& rules, const Index3& offset,
                                    const FaceValues& values);

}  // namespace tessella::detail
