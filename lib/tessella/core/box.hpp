#pragma once

#include <cstdint>

#include "tessella/core/detail/exec/macros.hpp"

namespace tessella {

using Index = std::int64_t;

/// One index for each axis, in the order of a View's arguments.
template <int Rank>
struct Indices {
  Index values[Rank];

  /// The index on an axis.
  TESSELLA_INLINE constexpr Index& operator[](int axis) { return values[axis]; }
  TESSELLA_INLINE constexpr const Index& operator[](int axis) const { return values[axis]; }

  /// Comparison, sum and difference go axis by axis.
  TESSELLA_INLINE friend constexpr bool operator==(const Indices& a, const Indices& b) {
    for (int axis = 0; axis < Rank; ++axis) {
      if (a[axis] != b[axis]) return false;
    }
    return true;
  }
  TESSELLA_INLINE friend constexpr Indices operator+(Indices a, const Indices& b) {
    for (int axis = 0; axis < Rank; ++axis) a[axis] += b[axis];
    return a;
  }
  TESSELLA_INLINE friend constexpr Indices operator-(Indices a, const Indices& b) {
    for (int axis = 0; axis < Rank; ++axis) a[axis] -= b[axis];
    return a;
  }
};

/// The cells from `begin` up to, but without, `end`. Bounds may be negative, and a box may be empty.
template <int Rank>
struct Box {
  static_assert(Rank >= 1 && Rank <= 3, "tessella: a box has 1 to 3 axes");

  Indices<Rank> begin;
  Indices<Rank> end;

  /// The number of cells on an axis, which is never negative.
  TESSELLA_INLINE constexpr Index extent(int axis) const {
    return end[axis] > begin[axis] ? end[axis] - begin[axis] : 0;
  }
  /// The number of cells on each axis.
  TESSELLA_INLINE constexpr Indices<Rank> extents() const {
    Indices<Rank> result{};
    for (int axis = 0; axis < Rank; ++axis) result[axis] = extent(axis);
    return result;
  }
  /// The number of cells.
  TESSELLA_INLINE constexpr Index size() const {
    Index cells = 1;
    for (int axis = 0; axis < Rank; ++axis) cells *= extent(axis);
    return cells;
  }
  /// Whether it has no cell.
  TESSELLA_INLINE constexpr bool empty() const { return size() == 0; }
  /// Whether the cell is one of its own.
  TESSELLA_INLINE constexpr bool contains(const Indices<Rank>& cell) const {
    for (int axis = 0; axis < Rank; ++axis) {
      if (cell[axis] < begin[axis] || cell[axis] >= end[axis]) return false;
    }
    return true;
  }
  /// Compares the bounds, so two empty boxes may differ.
  TESSELLA_INLINE friend constexpr bool operator==(const Box& a, const Box& b) {
    return a.begin == b.begin && a.end == b.end;
  }
};

/// The cells that lie in both boxes.
template <int Rank>
TESSELLA_INLINE constexpr Box<Rank> intersection(Box<Rank> a, const Box<Rank>& b) {
  for (int axis = 0; axis < Rank; ++axis) {
    if (b.begin[axis] > a.begin[axis]) a.begin[axis] = b.begin[axis];
    if (b.end[axis] < a.end[axis]) a.end[axis] = b.end[axis];
  }
  return a;
}

/// The box with `width` more cells on every side.
template <int Rank>
TESSELLA_INLINE constexpr Box<Rank> grown(Box<Rank> box, Index width) {
  for (int axis = 0; axis < Rank; ++axis) {
    box.begin[axis] -= width;
    box.end[axis] += width;
  }
  return box;
}

/// The cells of the box that are at least `width` from each of its faces.
template <int Rank>
TESSELLA_INLINE constexpr Box<Rank> interior(const Box<Rank>& box, Index width) {
  return grown(box, -width);
}

namespace detail {

using Index3 = Indices<3>;
using Box3 = Box<3>;

template <class T>
TESSELLA_INLINE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
TESSELLA_INLINE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}
TESSELLA_INLINE constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
TESSELLA_INLINE constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }
TESSELLA_INLINE constexpr Index volume(const Index3& n) { return n[0] * n[1] * n[2]; }
TESSELLA_INLINE constexpr Index dot(const Index3& a, const Index3& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
/// The length, at most `most`, that cuts `length` into the fewest pieces and makes them even.
TESSELLA_INLINE constexpr Index even_length(Index length, Index most) {
  return length <= 0 ? 1 : ceil_div(length, ceil_div(length, greater<Index>(most, 1)));
}

constexpr Box3 shifted(const Box3& box, const Index3& by) { return {box.begin + by, box.end + by}; }
/// The box with `width` more cells on both sides of each axis.
constexpr Box3 widened(const Box3& box, const Index3& width) { return {box.begin - width, box.end + width}; }

/// The cells that `box` reads through the offsets in `reach`.
TESSELLA_INLINE constexpr Box3 reached(const Box3& box, const Box3& reach) {
  return {box.begin + reach.begin, box.end + reach.end - Index3{1, 1, 1}};
}
/// The cells of `box` that read only its own cells through `reach`.
TESSELLA_INLINE constexpr Box3 cells_inside(const Box3& box, const Box3& reach) {
  return {box.begin - reach.begin, box.end - reach.end + Index3{1, 1, 1}};
}

/// The farthest offset of a reach, on each axis.
constexpr Index3 width_of(const Box3& reach) {
  Index3 width{};
  for (int axis = 0; axis < 3; ++axis)
    width[axis] = greater<Index>(0, greater(-reach.begin[axis], reach.end[axis] - 1));
  return width;
}

inline constexpr Box3 no_reach{{0, 0, 0}, {1, 1, 1}};

/// Visits the cells in row-major order.
template <class Visit>
void each_cell(const Box3& box, Visit&& visit) {
  for (Index z = box.begin[0]; z < box.end[0]; ++z) {
    for (Index y = box.begin[1]; y < box.end[1]; ++y) {
      for (Index x = box.begin[2]; x < box.end[2]; ++x) visit(Index3{z, y, x});
    }
  }
}

/// Visits the first cell of each row.
template <class Visit>
void each_row(Box3 box, Visit&& visit) {
  box.end[2] = lesser(box.end[2], box.begin[2] + 1);
  each_cell(box, visit);
}

}  // namespace detail
}  // namespace tessella
