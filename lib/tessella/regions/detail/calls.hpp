#pragma once

#include "tessella/core/plan.hpp"
#include "tessella/regions/detail/on_views.hpp"

// What the public region calls share.
namespace tessella::detail {

template <class View>
inline constexpr bool holds_labels = std::is_integral_v<typename View::value_type>;
template <class View>
inline constexpr bool holds_bool = std::is_same_v<typename View::non_const_value_type, bool>;
template <class A, class B>
inline constexpr bool same_cell_type =
    std::is_same_v<typename A::non_const_value_type, typename B::non_const_value_type>;

template <class Exec, class First, class... Rest>
std::array<Array, 1 + sizeof...(Rest)> erase_inputs(const First& first, const Rest&... rest) {
  check_view<Exec, First>();
  (check_view<Exec, Rest>(), ...);
  static_assert(((rank_of<Rest> == rank_of<First>)&&...), "tessella: the Views must have the same rank");
  return {erase_view(first), erase_view(rest)...};
}

/// `plan(grid, inputs)` makes the operation on packed arrays.
template <class Exec, class Planner, class Out, class In, class... Others>
Plan make_region_plan(const char* name, const Exec& exec, const Boundary& boundary, const Planner& plan, const Out& out,
                      const In& in, const Others&... others) {
  const Job job = make_job(exec, in, out);
  const auto inputs = erase_inputs<Exec>(in, others...);
  const RegionGrid grid = grid_of(job.space, job.out.box == job.in.box ? job.out : job.in, boundary);
  return {name,
          job,
          on_packed_arrays(grid, plan(grid, std::span<const Array>(inputs)), inputs, {&job.out, 1}),
          {inputs.begin() + 1, inputs.end()}};
}

}  // namespace tessella::detail
