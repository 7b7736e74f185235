#pragma once

#include <vector>

#include "tessella/core/detail/exec/space.hpp"
#include "tessella/core/detail/grid/edges.hpp"
#include "tessella/stencil/neighbours.hpp"

namespace tessella::detail {

struct StencilSource {
  Array array;
  Face<long double> faces[3][2];
  Buffer copy;
};

/// The input as a stencil's kernel needs it: with unit stride on the innermost axis of `order`, apart from the outputs,
/// and with faces that one reflection settles. Any other input is copied, with its ghost cells.
StencilSource stencil_source(const Space& space, const Array& in, const FaceRules& rules, const Spacing& spacing,
                             Index reach, const Order& order, bool overlaps);

/// Fills `out`, whose box reaches beyond the grid. `in` holds every cell that it leads to.
void copy_with_ghosts(const Space& space, const Array& in, const Edges& edges, const Array& out);

template <class T>
StencilInput<T> typed_input(const StencilSource& source) {
  StencilInput<T> input{source.array.at<const T>({}), source.array.stride, {}, false};
  const auto stored = [](long double value) { return static_cast<T>(stored_value(type_of<T>(), value)); };
  for (int face = 0; face < 6; ++face) {
    const auto& [step, image, sign, shift, slope] = source.faces[face / 2][face % 2];
    input.faces[face / 2][face % 2] = {step, image, static_cast<T>(static_cast<int>(sign)), stored(shift),
                                       stored(slope)};
    input.alters |= sign != 1 || slope != 0;
  }
  return input;
}

/// Tiles whose planes stay in a core's cache for as long as they are in reach. `cell_bytes` is for all inputs.
Index3 stencil_tile(const Index3& shape, const Index3& wanted, const Index3& span, Index cell_bytes, int workers);

}  // namespace tessella::detail
