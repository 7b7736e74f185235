#pragma once

#include <type_traits>

#include "tessella/core/detail/packs.hpp"

namespace tessella {
namespace detail {

/// A face's rule in a form without branches: index `i` beyond it leads to `step * i + image`, and that cell's value `v`
/// becomes `sign * v + shift + slope * distance`. That serves any reach that one reflection brings back.
template <class T>
struct Face {
  Index step = 1;
  Index image = 0;
  T sign = 1;
  T shift = 0;
  T slope = 0;
};

/// A stencil's input, in logical order.
template <class T>
struct StencilInput {
  const T* data;
  Index3 stride;
  Face<T> faces[3][2];
};

/// What is known of a cell when its stencil is compiled.
struct Siting {
  int fast;          ///< the axis with unit stride
  unsigned checked;  ///< a bit for each axis on which a neighbour may lie outside
  int lane = -1;     ///< its place in an aligned pack, if rows consist of whole packs
};

inline constexpr int pack_cells = 4;

struct NeighboursAccess;

}  // namespace detail

/// The cells around the one that a stencil computes.
template <class T, int Rank>
class Neighbours {
 public:
  /// The cell at these offsets, under the boundary. No offset may exceed the stencil's reach.
  template <class... Int>
  TESSELLA_INLINE T operator()(Int... given) const {
    static_assert(sizeof...(Int) == Rank, "tessella: a neighbour takes one offset for each axis");
    const Index offsets[] = {static_cast<Index>(given)...};
    const T* row = row_;
    TESSELLA_UNROLL
    for (int axis = 3 - Rank; axis < 3; ++axis)
      row += axis == at_.fast ? 0 : step(axis, offsets[axis - 3 + Rank]) * input_.stride[axis];
    const Index along = offsets[at_.fast - 3 + Rank];
    T value =
        in_pack(along)
            ? (*reinterpret_cast<const detail::Pack<T, detail::pack_cells>*>(row))[static_cast<int>(at_.lane + along)]
            : row[(at_.lane < 0 ? 0 : at_.lane) + step(at_.fast, along)];
    TESSELLA_UNROLL
    for (int axis = 3 - Rank; axis < 3; ++axis) value = ghost(axis, offsets[axis - 3 + Rank], value);
    return value;
  }

  /// The index, on an axis, of the cell that is computed.
  TESSELLA_INLINE Index index(int axis) const { return cell_[3 - Rank + axis]; }

 private:
  friend struct detail::NeighboursAccess;

  // Once the lambda is inlined, `at_` and the offsets are constants, and most of this folds away.
  TESSELLA_INLINE Neighbours(const detail::StencilInput<T>& input, const detail::Index3& shape,
                             const detail::Index3& cell, const detail::Siting& at)
      : input_(input), shape_(shape), cell_(cell), row_(input.data), at_(at) {
    TESSELLA_UNROLL
    for (int axis = 3 - Rank; axis < 3; ++axis)
      row_ += axis == at.fast ? cell[axis] - (at.lane < 0 ? 0 : at.lane) : cell[axis] * input.stride[axis];
  }

  TESSELLA_INLINE bool in_pack(Index offset) const {
    return at_.lane >= 0 && at_.lane + offset >= 0 && at_.lane + offset < detail::pack_cells;
  }
  TESSELLA_INLINE bool may_leave(int axis, Index offset) const {
    return (at_.checked >> axis & 1U) != 0 && offset != 0 && !(axis == at_.fast && in_pack(offset));
  }
  TESSELLA_INLINE bool leaves(int axis, Index offset) const {
    return offset < 0 ? cell_[axis] + offset < 0 : cell_[axis] + offset >= shape_[axis];
  }
  TESSELLA_INLINE detail::Face<T> face(int axis, Index offset) const {
    return offset < 0 ? input_.faces[axis][0] : input_.faces[axis][1];
  }

  TESSELLA_INLINE Index step(int axis, Index offset) const {
    if (!may_leave(axis, offset)) return offset;
    const detail::Face<T> rule = face(axis, offset);
    return leaves(axis, offset) ? rule.step * (cell_[axis] + offset) + rule.image - cell_[axis] : offset;
  }

  TESSELLA_INLINE T ghost(int axis, Index offset, T value) const {
    if (!may_leave(axis, offset)) return value;
    const detail::Face<T> rule = face(axis, offset);
    const bool outside = leaves(axis, offset);
    const T sign = outside ? rule.sign : T{1};
    if constexpr (std::is_floating_point_v<T>) {
      const T shift =
          outside ? rule.shift + rule.slope * static_cast<T>(static_cast<int>(step(axis, offset) - offset)) : T{};
      return (sign == 0 ? T{} : value) * sign + shift;
    } else {
      return sign == 0 ? rule.shift : value;
    }
  }

  const detail::StencilInput<T>& input_;
  const detail::Index3& shape_;
  detail::Index3 cell_;
  const T* row_;  ///< the cell, or the first of its pack
  detail::Siting at_;
};

namespace detail {

struct NeighboursAccess {
  template <int Rank, class T>
  TESSELLA_INLINE static Neighbours<T, Rank> make(const StencilInput<T>& input, const Index3& shape, const Index3& cell,
                                                  const Siting& at) {
    return {input, shape, cell, at};
  }
};

}  // namespace detail
}  // namespace tessella
