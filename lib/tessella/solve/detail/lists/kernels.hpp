#pragma once

#include "tessella/regions/detail/cells.hpp"
#include "tessella/solve/detail/lists/lists.hpp"

// How the solver's kernels are launched.
namespace tessella::detail::solver {

template <class T>
Line<T> line(const List<T>& list) {
  return Line<T>(list.data(), list.size);
}

template <class Work>
void on_nodes(const char* label, const Resources& resources, Index count, const Work& work) {
  for_cells_vectorised(label, resources.space(), {{}, {1, 1, count}}, Index{1} << 12, OnNumber<Work>{work});
}

template <class Work>
void on_cells(const char* label, const Resources& resources, const Box3& box, const Work& work) {
  for_cells_vectorised(label, resources.space(), box, Index{1} << 12, work);
}

/// Several sums, and then several maxima.
template <int Sums, int Maxima = 0>
struct Totals {
  double values[Sums + Maxima];

  KOKKOS_FORCEINLINE_FUNCTION Totals() {
    for (int i = 0; i < Sums + Maxima; ++i) values[i] = i < Sums ? 0 : lowest<double>;
  }
  KOKKOS_FORCEINLINE_FUNCTION void add(int i, double value) {
    values[i] = i < Sums ? values[i] + value : greater(values[i], value);
  }
  KOKKOS_FORCEINLINE_FUNCTION void merge(const Totals& other) {
    for (int i = 0; i < Sums + Maxima; ++i) add(i, other.values[i]);
  }
};

template <class Value>
struct TotalsReducer {
  using reducer = TotalsReducer;
  using value_type = Value;
  using result_view_type = Kokkos::View<Value, Kokkos::HostSpace, Kokkos::MemoryUnmanaged>;
  Value* result;

  KOKKOS_FORCEINLINE_FUNCTION void join(Value& total, const Value& part) const { total.merge(part); }
  KOKKOS_FORCEINLINE_FUNCTION void init(Value& total) const { total = Value(); }
  KOKKOS_FORCEINLINE_FUNCTION Value& reference() const { return *result; }
  KOKKOS_FORCEINLINE_FUNCTION result_view_type view() const { return result_view_type(result); }
  KOKKOS_FORCEINLINE_FUNCTION bool references_scalar() const { return true; }
};

template <class Work>
struct TotalsOfThread {
  static constexpr int cells = 4;
  Work work;
  ThreadCells<cells> mapping;
  Tiles<3> threads{mapping.threads, {1, 1, 1}};

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index number, typename Work::Value& total) const {
    const Index3 thread = threads[number].begin;
    typename Work::Value own;
    for (int i = 0; i < cells && mapping.holds(mapping.cell(thread, i)); ++i) work(mapping.cell(thread, i), own);
    total.merge(own);
  }
};

/// Calls `work(cell, totals)` for this rank's cells. The order of the sums is the same in each run.
template <class Work>
auto own_totals(const char* label, const Space& space, const Box3& box, const Work& work) {
  using Value = typename Work::Value;
  Value total;
  if (box.empty()) return total;
  if constexpr (has_device) {
    if (space.on_device()) {
      const TotalsOfThread<Work> kernel{work, ThreadCells<TotalsOfThread<Work>::cells>(box)};
      launch_reduction(label, device_of(space), kernel.threads.size(), kernel, TotalsReducer<Value>{&total});
      return total;
    }
  }
  std::vector<Value> parts(space.workers());
  const Index3 tile = row_tile(box.extents(), {}, space.workers(), Index{1} << 12);
  space.for_tiles(label, box, tile, [&](const Box3& part, int worker) {
    call_vectorised([&] {
      Value own;
      each_cell(Box3(part), [&own, copy = work](const Index3& cell) { copy(cell, own); });
      parts[worker].merge(own);
    });
  });
  for (const Value& part : parts) total.merge(part);
  return total;
}

/// Collective.
template <class Value>
Value on_all_ranks(const Communicator& comm, const Value& own) {
  if (comm.alone()) return own;
  Value total;
  for (const Value& part : comm.all_gather(std::vector{own})) total.merge(part);
  return total;
}

/// Collective.
template <class Work>
auto totals(const char* label, const Resources& resources, const Box3& box, const Work& work) {
  return on_all_ranks(resources.comm(), own_totals(label, resources.space(), box, work));
}

}  // namespace tessella::detail::solver
