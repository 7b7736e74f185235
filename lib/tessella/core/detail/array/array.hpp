#pragma once

#include <array>
#include <cstddef>
#include <string>

#include "tessella/core/box.hpp"
#include "tessella/core/detail/array/type.hpp"

// The one form in which built-in kernels see arrays. It always has three axes, called z, y and x; an array of lower
// rank has leading axes of length 1. Indices are global: an array that holds a piece of a grid has that piece as its
// box.
namespace tessella::detail {

/// A permutation of the axes: axis `a` in this order is the logical axis `logical[a]`.
struct Order {
  int logical[3] = {0, 1, 2};

  template <class Triple>
  TESSELLA_INLINE Triple operator()(const Triple& values) const {
    Triple result = values;
    for (int axis = 0; axis < 3; ++axis) result[axis] = values[logical[axis]];
    return result;
  }
  TESSELLA_INLINE Box3 operator()(const Box3& box) const { return {(*this)(box.begin), (*this)(box.end)}; }

  Order inverse() const {
    Order result;
    for (int axis = 0; axis < 3; ++axis) result.logical[logical[axis]] = axis;
    return result;
  }
  /// This order with its two outer axes exchanged.
  Order outer_swapped() const { return {{logical[1], logical[0], logical[2]}}; }
  friend bool operator==(const Order&, const Order&) = default;
};

/// Cells of any type in any memory, not owned.
struct Array {
  void* data = nullptr;  ///< the cell at box.begin
  Type type = Type::float64;
  int rank = 3;
  Box3 box{};
  Index3 stride{};  ///< in cells

  TESSELLA_INLINE Index offset(const Index3& cell) const { return dot(cell - box.begin, stride); }
  template <class T>
  TESSELLA_INLINE T* at(const Index3& cell) const {
    return static_cast<T*>(data) + offset(cell);
  }
  TESSELLA_INLINE std::byte* address(const Index3& cell) const {
    return static_cast<std::byte*>(data) + offset(cell) * size_of(type);
  }
  std::size_t bytes() const { return static_cast<std::size_t>(box.size()) * size_of(type); }

  Array piece(const Box3& part) const {
    return {data != nullptr && !part.empty() ? address(part.begin) : data, type, rank, part, stride};
  }
  Array in_order(const Order& order) const { return {data, type, rank, order(box), order(stride)}; }
  Array moved_to(const Index3& begin) const { return {data, type, rank, {begin, begin + box.extents()}, stride}; }
  Array with_data(void* other) const { return {other, type, rank, box, stride}; }
};

enum class Layout : std::uint8_t { right, left };

/// The axes from the largest stride to the smallest; axes of length 1 come first.
Order memory_order(const Array& array);
Order memory_order(Layout layout, int rank, const Index3& shape);

/// The first axis in `order` that is longer than 1, or else the innermost.
inline int outermost_axis(const Index3& shape, const Order& order) {
  return order.logical[shape[order.logical[0]] > 1 ? 0 : (shape[order.logical[1]] > 1 ? 1 : 2)];
}

/// An array without gaps whose memory order is `order`.
Array packed_array(void* data, Type type, int rank, const Box3& box, const Order& order = {});
bool is_packed(const Array& array);
/// Whether the innermost axis of `order` has stride 1.
bool has_rows(const Array& array, const Order& order);
/// Whether the address ranges of the two arrays meet.
bool overlap(const Array& a, const Array& b);
/// Whether a cell of one lies in a cell of the other, which arrays that interleave do not.
bool cells_overlap(const Array& a, const Array& b);
/// Whether each cell of one is the same memory as that cell of the other.
bool same_cells(const Array& a, const Array& b);

/// Joins axes that are contiguous in both arrays, which are in one order and of one shape. Boxes then begin at 0.
void join_rows(Array& a, Array& b);

/// "(4, 5)"
std::string shape_text(const Index3& shape, int rank);
std::string numbers_text(const std::array<double, 3>& numbers, int rank);
void require_same_shape(const Array& in, const Array& out);

}  // namespace tessella::detail
