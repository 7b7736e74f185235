#pragma once

#include <span>

#include "tessella/core/detail/exec/space.hpp"
#include "tessella/core/detail/grid/edges.hpp"
#include "tessella/stencil/neighbours.hpp"

namespace tessella::detail {

struct StencilSource {
  Array array;  ///< with its interior's first cell at 0
  Face<long double> faces[3][2];
  Buffer copy;
};

/// The input as a stencil's kernel needs it: with unit stride on the innermost axis of `order`, apart from the outputs,
/// and with faces that one reflection settles. Any other input is copied, with its ghost cells.
StencilSource stencil_source(const Space& space, const Array& in, const FaceRules& rules, const Spacing& spacing,
                             Index reach, const Order& order, bool overlaps);

/// The cells that a stencil computes in each output, at their indices in that output. Throws unless the inputs'
/// interiors have one shape, and each output has that or an input's own.
void narrow_to_interior(std::span<const Array> inputs, std::span<const FaceRules> rules, std::span<Array> outputs);

template <class T>
StencilInput<T> typed_input(const StencilSource& source, const Index3& first_index) {
  StencilInput<T> input{source.array.at<const T>({}), source.array.stride, first_index, {}, false};
  const auto stored = [](long double value) { return static_cast<T>(stored_value(type_of<T>(), value)); };
  for (int face = 0; face < 6; ++face) {
    const auto& [step, image, factor, shift, slope] = source.faces[face / 2][face % 2];
    input.faces[face / 2][face % 2] = {step, image, stored(factor), stored(shift), stored(slope)};
    input.alters |= factor != 1 || slope != 0;
  }
  return input;
}

/// Tiles whose planes stay in a core's cache for as long as they are in reach. `cell_bytes` is for all inputs.
Index3 stencil_tile(const Index3& shape, const Index3& wanted, const Index3& span, Index cell_bytes, int workers);

}  // namespace tessella::detail
