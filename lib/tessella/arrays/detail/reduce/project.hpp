#pragma once

#include "tessella/core/detail/array/array.hpp"
#include "tessella/core/detail/exec/space.hpp"

namespace tessella::detail {

enum class Projection { max, min, sum, mean };

/// Reduces `in` along its axis 0 into `out`, which has length 1 there. NaN propagates. Sums are taken in float64, or
/// exactly for 64-bit integers.
void project(const Space& space, const Array& in, const Array& out, Projection with);
void project_on_device(const Space& space, const Array& in, const Array& out, Projection with);

template <class T>
TESSELLA_INLINE T projection_start(Projection with) {
  return with == Projection::max ? lowest<T> : (with == Projection::min ? highest<T> : T{});
}

template <class T>
TESSELLA_INLINE T projected(Projection with, T total, T value) {
  if (with >= Projection::sum) return total + value;
  return (with == Projection::max ? value > total : value < total) | is_nan(value) ? value : total;
}

template <class T>
TESSELLA_INLINE void store_projection(const Array& out, const Index3& cell, Projection with, T total, Index count) {
  if (with == Projection::mean)
    return store_as(out.data, out.type, out.offset(cell), static_cast<double>(total) / static_cast<double>(count));
  store_as(out.data, out.type, out.offset(cell), total);
}

template <class Visit>
void visit_projection_type(Type type, Visit&& visit) {
  exact_carrier(type) == Type::int128 ? visit(Int128{}) : visit(0.0);
}

}  // namespace tessella::detail
