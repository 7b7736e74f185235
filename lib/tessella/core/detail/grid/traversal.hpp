#pragma once

#include <limits>
#include <type_traits>

#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/text.hpp"

// Memory order for kernels that hold a user's lambda. They are compiled for each innermost axis, because a permutation
// at run time halves their speed.
namespace tessella::detail {

/// Between logical order and the order whose innermost axis is `Fast`, in either direction.
template <int Fast>
TESSELLA_INLINE constexpr int turned_axis(int axis) {
  return Fast == 2 ? axis : (Fast == 0 ? 2 - axis : (3 - axis) % 3);
}
template <int Fast>
TESSELLA_INLINE constexpr Index3 turned(const Index3& values) {
  return {values[turned_axis<Fast>(0)], values[turned_axis<Fast>(1)], values[turned_axis<Fast>(2)]};
}
template <int Fast>
TESSELLA_INLINE constexpr Box3 turned(const Box3& box) {
  return {turned<Fast>(box.begin), turned<Fast>(box.end)};
}

template <class Arrangement, int Rank>
inline constexpr int fast_axis = std::is_same_v<Arrangement, Kokkos::LayoutLeft> ? 3 - Rank : 2;

/// Calls `visit` with the View's innermost axis as a std::integral_constant.
template <class View, class Visit>
void visit_fast_axis(const View& view, const Visit& visit) {
  using Arrangement = typename View::array_layout;
  constexpr int rank = rank_of<View>;
  if constexpr (std::is_same_v<Arrangement, Kokkos::LayoutStride> && rank > 1) {
    const int fast = memory_order(geometry_of(view)).logical[2];
    if (fast == 1) return visit(std::integral_constant<int, 1>());
    if (fast == 0) return visit(std::integral_constant<int, 3 - rank>());
  }
  visit(std::integral_constant<int, fast_axis<Arrangement, rank>>());
}

template <int Rank>
TESSELLA_INLINE constexpr Box3 padded(const Box<Rank>& box) {
  Box3 result{{0, 0, 0}, {1, 1, 1}};
  for (int axis = 0; axis < Rank; ++axis) {
    result.begin[3 - Rank + axis] = box.begin[axis];
    result.end[3 - Rank + axis] = box.end[axis];
  }
  return result;
}

template <int Rank>
TESSELLA_INLINE constexpr Box<Rank> unpadded(const Box3& box) {
  Box<Rank> result{};
  for (int axis = 0; axis < Rank; ++axis) {
    result.begin[axis] = box.begin[3 - Rank + axis];
    result.end[axis] = box.end[3 - Rank + axis];
  }
  return result;
}

template <class Class, class Result, class First, class... Rest>
First first_parameter(Result (Class::*)(First, Rest...) const);

/// The integer in which a lambda's loops count. A loop over a wider one than the lambda takes does not vectorise.
template <class F, class = void>
struct Counter {
  using Type = Index;
};
template <class F>
struct Counter<F, std::enable_if_t<sizeof(decltype(first_parameter(&F::operator()))) <= sizeof(int)>> {
  using Type = int;
};
template <class F>
using CounterOf = typename Counter<F>::Type;

template <class F>
void require_countable(const Box3& box) {
  using Limits = std::numeric_limits<CounterOf<F>>;
  for (int axis = 0; axis < 3; ++axis) {
    if (!box.empty() && (box.begin[axis] < Limits::min() || box.end[axis] > Limits::max())) {
      fail("an index runs from ", box.begin[axis], " to ", box.end[axis],
           ", which the lambda's int cannot hold; take a tessella::Index");
    }
  }
}

/// Calls `f` with the logical indices of the cell (z, y, x) of memory order.
template <int Rank, int Fast, class F, class Int, class... Extra>
KOKKOS_FORCEINLINE_FUNCTION void call_at(const F& f, Int z, Int y, Int x, Extra&... extra) {
  if constexpr (Rank == 1) {
    f(x, extra...);
  } else if constexpr (Rank == 2) {
    Fast == 2 ? f(y, x, extra...) : f(x, y, extra...);
  } else {
    f(Fast == 0 ? x : z, Fast == 1 ? x : y, Fast == 2 ? x : (Fast == 0 ? z : y), extra...);
  }
}

template <int Rank, int Fast, class F, class... Extra>
KOKKOS_FORCEINLINE_FUNCTION void call_at_cell(const F& f, const Index3& cell, Extra&... extra) {
  using Int = CounterOf<F>;
  call_at<Rank, Fast>(f, static_cast<Int>(cell[0]), static_cast<Int>(cell[1]), static_cast<Int>(cell[2]), extra...);
}

#ifdef TESSELLA_ALSO_FOR_AVX2
template <class Work>
__attribute__((target("avx2"), flatten)) void call_with_avx2(const Work& work) {
  work();
}
#endif

/// On the host: calls `work`, compiled for wide vectors if the processor has them. No multiply-add is fused for that.
template <class Work>
void with_wide_vectors(const Work& work) {
#ifdef TESSELLA_ALSO_FOR_AVX2
  if (__builtin_cpu_supports("avx2")) return call_with_avx2(work);
#endif
  work();
}

/// One thread's vector loops over a box in memory order.
template <int Rank, int Fast, class F>
KOKKOS_FORCEINLINE_FUNCTION void call_on_rows(const F& f, const Box3& box) {
  using Int = CounterOf<F>;
  const auto begin = static_cast<Int>(box.begin[2]);
  const auto end = static_cast<Int>(box.end[2]);
  for (auto z = static_cast<Int>(box.begin[0]); z < box.end[0]; ++z) {
    for (auto y = static_cast<Int>(box.begin[1]); y < box.end[1]; ++y) {
      if constexpr (Rank == 3 && std::is_same_v<Int, int>) {  // NOLINT(bugprone-branch-clone): the pragmas differ
        // A 3-D View's offsets may then wrap round in 32 bits, so the loop stays scalar.
        TESSELLA_INDEPENDENT
        TESSELLA_UNROLL_BY_4
        for (Int x = begin; x < end; ++x) call_at<Rank, Fast>(f, z, y, x);
      } else {
        TESSELLA_INDEPENDENT
        for (Int x = begin; x < end; ++x) call_at<Rank, Fast>(f, z, y, x);
      }
    }
  }
}

/// Whether the memory of two Views may meet.
template <class A, class B>
bool views_overlap(const A& a, const B& b) {
  const auto begin = [](const auto& view) { return reinterpret_cast<std::uintptr_t>(view.data()); };
  const auto end = [&](const auto& view) {
    const Array array = geometry_of(view);
    return begin(view) + (array.offset(array.box.end - Index3{1, 1, 1}) + 1) * sizeof(*view.data());
  };
  return a.size() > 0 && b.size() > 0 && begin(a) < end(b) && begin(b) < end(a);
}

/// A tuple that a device can take apart: `unpack(f)` calls `f` with the values.
template <class... Ts>
struct Bundle {
  template <class F, class... Done>
  KOKKOS_FORCEINLINE_FUNCTION decltype(auto) unpack(const F& f, const Done&... done) const {
    return f(done...);
  }
};
template <class T, class... Ts>
struct Bundle<T, Ts...> {
  T first;
  Bundle<Ts...> rest;

  TESSELLA_INLINE Bundle(const T& head, const Ts&... tail) : first(head), rest{tail...} {}
  template <class F, class... Done>
  KOKKOS_FORCEINLINE_FUNCTION decltype(auto) unpack(const F& f, const Done&... done) const {
    return rest.unpack(f, done..., first);
  }
};

}  // namespace tessella::detail
