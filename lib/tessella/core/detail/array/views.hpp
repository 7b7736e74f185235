#pragma once

#include <memory>
#include <type_traits>

#include "tessella/core/any_array.hpp"
#include "tessella/core/detail/array/small_array.hpp"
#include "tessella/core/detail/exec/bridges.hpp"
#include "tessella/core/detail/exec/space.hpp"
#include "tessella/core/detail/text.hpp"

// From the caller's Kokkos types to the erased ones, and back.
namespace tessella::detail {

template <class Exec>
Space erase_space(const Exec& exec) {
  static_assert(is_execution_space<Exec>, "tessella: the first argument must be an execution space instance");
  static_assert(std::is_same_v<Exec, HostExec> || std::is_same_v<Exec, SerialExec> || std::is_same_v<Exec, DeviceExec>,
                "tessella: built-in operations run on the default space, the default host space or Serial");
  constexpr auto other = runs_on_host<Exec> ? Space::Kind::serial : Space::Kind::device;
  return {std::is_same_v<Exec, HostExec> ? Space::Kind::host : other, std::make_shared<const Exec>(exec)};
}

inline const DeviceExec& device_of(const Space& space) { return *static_cast<const DeviceExec*>(space.instance()); }

template <class Visit>
void visit_host(const Space& space, Visit&& visit) {
  if (space.kind() == Space::Kind::serial) return visit(*static_cast<const SerialExec*>(space.instance()));
  visit(*static_cast<const HostExec*>(space.instance()));
}

template <class Visit>
void visit_space(const Space& space, Visit&& visit) {
  if constexpr (has_device) {
    if (space.on_device()) return visit(device_of(space));
  }
  visit_host(space, visit);
}

template <class Exec, class View>
constexpr void check_view() {
  static_assert(is_execution_space<Exec>, "tessella: an execution space instance comes first, after any label");
  static_assert(is_view<View>, "tessella: arrays must be Kokkos::Views");
  static_assert(rank_of<View> >= 1 && rank_of<View> <= 3, "tessella: a View must have rank 1, 2 or 3");
  static_assert(Kokkos::SpaceAccessibility<Exec, typename View::memory_space>::accessible,
                "tessella: the execution space cannot reach this View's memory");
}

template <class Exec, class In, class Out>
constexpr void check_views() {
  check_view<Exec, In>();
  check_view<Exec, Out>();
  static_assert(rank_of<In> == rank_of<Out>, "tessella: input and output must have the same rank");
  static_assert(!std::is_const_v<typename Out::value_type>, "tessella: the output View must not be const");
}

template <class Exec>
int workers_of(const Exec& exec) {
  return static_cast<int>(exec.concurrency());
}

/// The View's shape, strides and address, whatever its cells are.
template <class View>
Array geometry_of(const View& view) {
  constexpr int rank = rank_of<View>;
  Array array{const_cast<typename View::non_const_value_type*>(view.data()), Type::uint8, rank, no_reach, {}};
  for (int axis = 0; axis < rank; ++axis) {
    array.box.end[3 - rank + axis] = static_cast<Index>(view.extent(axis));
    array.stride[3 - rank + axis] = static_cast<Index>(view.stride(axis));
  }
  return array;
}

template <class View>
Array erase_view(const View& view) {
  using Cell = typename View::non_const_value_type;
  static_assert(is_cell_type<Cell>, "tessella: cells must be bool, an integer of up to 64 bits, float or double");
  Array array = geometry_of(view);
  array.type = type_of<Cell>();
  return array;
}

template <class View>
AnyArray any_array_of(const View& view) {
  static_assert(is_view<View>, "tessella: arrays must be Kokkos::Views");
  static_assert(rank_of<View> >= 1 && rank_of<View> <= 3, "tessella: a View must have rank 1, 2 or 3");
  using Memory = typename View::memory_space;
  return {erase_view(view),
          {!std::is_const_v<typename View::value_type>, Kokkos::SpaceAccessibility<HostExec, Memory>::accessible,
           Kokkos::SpaceAccessibility<DeviceExec, Memory>::accessible},
          std::make_shared<const View>(view)};
}

template <class T, int Rank, class Exec>
auto view_of(const AnyArray& array) {
  if (constexpr Type type = type_of<std::remove_const_t<T>>(); array.type() != type || array.rank() != Rank) {
    fail("this array is ", type_name(array.type()), " of rank ", array.rank(), ", not ", type_name(type), " of rank ",
         Rank);
  }
  if (!(runs_on_host<Exec> ? array.access().on_host : array.access().on_device))
    fail(Exec::name(), " cannot reach the memory of this array");
  if (!std::is_const_v<T> && !array.access().writable) fail("this array is read-only, so ask for const cells");
  Kokkos::LayoutStride layout;
  for (int axis = 0; axis < Rank; ++axis) {
    layout.dimension[axis] = array.extent(axis);
    layout.stride[axis] = array.stride(axis);
  }
  using Data = std::conditional_t<Rank == 1, T*, std::conditional_t<Rank == 2, T**, T***>>;
  return Kokkos::View<Data, Kokkos::LayoutStride, typename Exec::memory_space, Kokkos::MemoryTraits<Kokkos::Unmanaged>>(
      static_cast<T*>(array.data()), layout);
}

template <class View>
std::shared_ptr<const SmallArray> copy_small_view(const View& view) {
  static_assert(is_view<View>, "tessella: footprints, heights and weights must be Kokkos::Views");
  static_assert(Kokkos::SpaceAccessibility<HostExec, typename View::memory_space>::accessible,
                "tessella: footprints, heights and weights are read on the host; pass a host View or mirror");
  check_view<HostExec, View>();
  return std::make_shared<const SmallArray>(read_small_array(erase_view(view)));
}

}  // namespace tessella::detail
