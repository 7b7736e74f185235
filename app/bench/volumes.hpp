#pragma once
#include "bench.hpp"
#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/timing.hpp"

// Views for the benchmarks that hold kernels of their own.
namespace tessella::app {

/// Calls `visit` with the bench's instance, and returns its result.
template <class Visit>
auto on_space(const Bench& bench, const Visit& visit) {
  if constexpr (detail::has_device) {
    if (bench.space.on_device()) return visit(detail::device_of(bench.space));
  }
  return visit(detail::HostExec());
}

/// Calls `visit` with the bench's instance and a value of its layout.
template <class Visit>
auto on_space_and_layout(const Bench& bench, const Visit& visit) {
  return on_space(bench, [&](const auto& exec) {
    return bench.layout == detail::Layout::left ? visit(exec, Kokkos::LayoutLeft())
                                                : visit(exec, Kokkos::LayoutRight());
  });
}

template <class T>
struct RandomCells {
  T* cells;
  KOKKOS_FUNCTION void operator()(Index i) const {
    auto bits = static_cast<std::uint64_t>(i + 1) * 0x9e3779b97f4a7c15ULL;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
    cells[i] = static_cast<T>(static_cast<float>(bits >> 40) * (std::is_integral_v<T> ? 0x1p-16F : 0x1p-24F));
  }
};

/// A View of uniform random cells, in memory that is allocated as the driver's fields are.
template <class Data, class Exec, class Layout = Kokkos::LayoutRight>
struct RandomView {
  using View = Kokkos::View<Data, Layout, typename Exec::memory_space, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
  using Cell = typename View::value_type;

  template <class... Extents>
  explicit RandomView(const Exec& exec, Extents... extents)
      : memory(detail::erase_space(exec).allocate("tessella::bench", (extents * ...) * sizeof(Cell))),
        view(reinterpret_cast<Cell*>(memory.get()), extents...) {
    Kokkos::parallel_for("tessella::bench::random",
                         Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>>(exec, 0, (extents * ...)),
                         RandomCells<Cell>{view.data()});
  }

  detail::Buffer memory;
  View view;
};

template <class View, class Int = int>
struct Increment {
  View x;
  KOKKOS_FUNCTION void operator()(Int i, Int j, Int k) const { x(i, j, k) += 1; }
};

}  // namespace tessella::app
