#pragma once

#include <array>
#include <string>
#include <tuple>
#include <utility>

#include "tessella/core/detail/exec/profiling.hpp"
#include "tessella/stencil/detail/apply/stencil_kernel.hpp"
#include "tessella/stencil/options.hpp"

namespace tessella {
namespace detail {

template <class T>
auto as_tuple(const T& views) {
  if constexpr (is_view<T>) {
    return std::tuple(views);
  } else {
    return views;
  }
}

template <int Reach, class Exec, class... In, class Out, class... More, class F, std::size_t... I>
void apply_to_views(const std::string& label, const Exec& exec, const std::tuple<In...>& in,
                    const std::tuple<Out, More...>& out, const std::array<Boundary, sizeof...(In)>& boundaries,
                    const F& f, const StencilOptions& options, std::index_sequence<I...> /*inputs*/) {
  static_assert(Reach >= 0, "tessella: a stencil's reach cannot be negative");
  (check_views<Exec, std::decay_t<In>, std::decay_t<Out>>(), ...);
  (check_views<Exec, std::decay_t<Out>, std::decay_t<More>>(), ...);
  using Cell = typename std::decay_t<Out>::value_type;
  static_assert((std::is_same_v<Cell, typename std::decay_t<More>::value_type> && ...),
                "tessella: a stencil's outputs must have one type");
  constexpr int rank = rank_of<std::decay_t<Out>>;
  constexpr int outputs = 1 + sizeof...(More);

  auto targets = std::apply([](const auto&... views) { return std::array{erase_view(views)...}; }, out);
  const std::array sources{erase_view(std::get<I>(in))...};
  const std::array<FaceRules, sizeof...(In)> rules{BoundaryAccess::rules(boundaries[I], rank)...};
  narrow_to_interior(sources, rules, targets);
  const Index3 tile = requested_tile(options.tile, rank);
  const Spacing spacing = options.spacing.padded(rank, 1, "the spacing");
  if (targets[0].box.empty()) return;

  visit_fast_axis(std::get<0>(out), [&](auto axis) {
    constexpr int fast = decltype(axis)::value;
    const Order order{{turned_axis<fast>(0), turned_axis<fast>(1), fast}};
    const auto prepare = [&](std::size_t i) {
      const bool overlaps =
          std::any_of(targets.begin(), targets.end(), [&](const Array& target) { return overlap(sources[i], target); });
      return stencil_source(erase_space(exec), sources[i], rules[i], spacing, Reach, order, overlaps);
    };
    const std::array prepared{prepare(I)...};
    Kokkos::Array<Strided<Cell>, outputs> to;
    for (int i = 0; i < outputs; ++i) to[i] = {static_cast<Cell*>(targets[i].data), order(targets[i].stride)};
    run_stencil<Reach, rank, fast, outputs>(
        label, exec, targets[0].box.extents(), order(tile), f, to,
        typed_input<typename std::decay_t<In>::non_const_value_type>(prepared[I], targets[0].box.begin)...);
  });
}

}  // namespace detail

/// Sets each cell of `out` to `f(n)`, where `n` is the Neighbours<T, Rank> of that cell in `in`. No offset may exceed
/// `Reach`. `in` may be a std::tuple of Views, and `f` then takes Neighbours for each; so may `out`, and `f` then
/// returns a Kokkos::Array. An input that overlaps an output, or has another layout, is copied first.
///
/// With Boundary::ghosts, only the interior is computed, and each output has the shape of that or of an input.
///
/// Throws Error if the shapes differ, if `Reach` exceeds the ghosts, or if a boundary is `ignore`, or is Dirichlet or
/// Neumann on integers. An offset beyond `Reach` is never read: on the host the call throws Error, and leaves no
/// particular values in `out`; on a GPU the kernel calls Kokkos::abort. Constant offsets are checked at no cost.
template <int Reach, class Exec, class In, class Out, class F, std::size_t Inputs>
void apply_stencil(const std::string& label, const Exec& exec, const In& in, const Out& out,
                   const std::array<Boundary, Inputs>& boundaries, const F& f, const StencilOptions& options = {}) {
  static_assert(std::tuple_size_v<decltype(detail::as_tuple(in))> == Inputs,
                "tessella: give one boundary, or one for each input");
  const detail::ProfilingRegion region(label);
  detail::apply_to_views<Reach>(label, exec, detail::as_tuple(in), detail::as_tuple(out), boundaries, f, options,
                                std::make_index_sequence<Inputs>());
}

/// With one boundary for all inputs.
template <int Reach, class Exec, class In, class Out, class F>
void apply_stencil(const std::string& label, const Exec& exec, const In& in, const Out& out, const Boundary& boundary,
                   const F& f, const StencilOptions& options = {}) {
  std::array<Boundary, std::tuple_size_v<decltype(detail::as_tuple(in))>> boundaries;
  boundaries.fill(boundary);
  tessella::apply_stencil<Reach>(label, exec, in, out, boundaries, f, options);
}

}  // namespace tessella
