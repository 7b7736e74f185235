#pragma once

#include <atomic>
#include <string>
#include <type_traits>

#if defined(__CUDACC__) || defined(__HIPCC__)
#include <Kokkos_Core.hpp>
#endif

#include "tessella/core/box.hpp"

namespace tessella {
namespace detail {

/// A face's rule in a form without branches: index `i` beyond it leads to `step * i + image`, and that cell's value `v`
/// becomes `factor * v + shift + slope * distance`. That serves any reach that one reflection brings back.
template <class T>
struct Face {
  Index step = 1;
  Index image = 0;
  T factor = 1;
  T shift = 0;
  T slope = 0;

  TESSELLA_INLINE Index leads_to(Index index) const { return step * index + image; }

  TESSELLA_INLINE T ghost(Index index, T value) const {
    if constexpr (std::is_floating_point_v<T>) {
      return (factor == 0 ? T{} : value) * factor +
             (shift + slope * static_cast<T>(static_cast<int>(leads_to(index) - index)));
    } else {
      return factor == 0 ? shift : value;
    }
  }
};

/// A stencil's input, in logical order.
template <class T>
struct StencilInput {
  const T* data;
  Index3 stride;
  Index3 first_index;  ///< that of the first computed cell in the output
  Face<T> faces[3][2];
  bool alters;  ///< whether some face does more than copy cells
};

/// An offset beyond a stencil's reach. No exception may leave a parallel region, so the host's threads note it here.
class OffsetFault {
 public:
  /// Keeps the first one. `offsets` begins with the stencil's arguments.
  __attribute__((cold)) void note(Index3 offsets) noexcept;
  /// For after the launch.
  void throw_if_noted(const std::string& label, int rank, int reach) const;

 private:
  std::atomic<bool> noted_{false};
  Index3 offsets_{};
};

/// A GPU aborts instead, since the host would have to fence to see a note.
TESSELLA_INLINE void report_beyond_reach([[maybe_unused]] OffsetFault* fault, [[maybe_unused]] Index3 offsets) {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  Kokkos::abort("tessella: a stencil reads an offset beyond the Reach given to apply_stencil<Reach>");
#else
  fault->note(offsets);
#endif
}

/// Where a cell's neighbours lie. Once a stencil is inlined, `checked`, `reach` and the unit stride are constants, so
/// the tests of constant offsets fold away.
template <class T>
struct Siting {
  const T* centre;
  Index3 stride;
  unsigned checked;  ///< a bit for each axis on which a neighbour may lie outside
  Index reach;
  OffsetFault* fault;  ///< unused on a GPU
};

struct NeighboursAccess;

}  // namespace detail

/// The cells around the one that a stencil computes.
template <class T, int Rank>
class Neighbours {
 public:
  /// The cell at these offsets, under the boundary. An offset beyond the stencil's reach reads nothing, and makes
  /// `apply_stencil` fail.
  template <class... Int>
  TESSELLA_INLINE T operator()(Int... given) const {
    static_assert(sizeof...(Int) == Rank, "tessella: a neighbour takes one offset for each axis");
    if ((beyond_reach(static_cast<Index>(given)) || ...)) {
      detail::report_beyond_reach(at_.fault, detail::Index3{{static_cast<Index>(given)...}});
      return T{};
    }
    const Index offsets[] = {static_cast<Index>(given)...};
    const T* cell = at_.centre;
    TESSELLA_UNROLL
    for (int axis = 3 - Rank; axis < 3; ++axis) cell += step(axis, offsets[axis - 3 + Rank]) * at_.stride[axis];
    T value = *cell;
    TESSELLA_UNROLL
    for (int axis = 3 - Rank; axis < 3; ++axis) value = ghost(axis, offsets[axis - 3 + Rank], value);
    return value;
  }

  /// The index, on an axis, of the cell that is computed, in the first output View.
  TESSELLA_INLINE Index index(int axis) const { return input_.first_index[3 - Rank + axis] + cell_[3 - Rank + axis]; }

 private:
  friend struct detail::NeighboursAccess;

  TESSELLA_INLINE Neighbours(const detail::StencilInput<T>& input, const detail::Index3& shape,
                             const detail::Index3& cell, const detail::Siting<T>& at)
      : input_(input), shape_(shape), cell_(cell), at_(at) {}

  TESSELLA_INLINE bool beyond_reach(Index offset) const { return offset < -at_.reach || offset > at_.reach; }

  TESSELLA_INLINE bool may_leave(int axis, Index offset) const {
    return (at_.checked >> axis & 1U) != 0 && offset != 0;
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
    return leaves(axis, offset) ? rule.leads_to(cell_[axis] + offset) - cell_[axis] : offset;
  }

  TESSELLA_INLINE T ghost(int axis, Index offset, T value) const {
    if (!may_leave(axis, offset)) return value;
    const T altered = face(axis, offset).ghost(cell_[axis] + offset, value);
    return leaves(axis, offset) ? altered : value;
  }

  const detail::StencilInput<T>& input_;
  const detail::Index3& shape_;
  detail::Index3 cell_;
  detail::Siting<T> at_;
};

namespace detail {

struct NeighboursAccess {
  template <int Rank, class T>
  TESSELLA_INLINE static Neighbours<T, Rank> make(const StencilInput<T>& input, const Index3& shape, const Index3& cell,
                                                  const Siting<T>& at) {
    return {input, shape, cell, at};
  }
};

}  // namespace detail
}  // namespace tessella
