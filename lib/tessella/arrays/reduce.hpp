#pragma once

#include <string>

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/core/detail/exec/profiling.hpp"
#include "tessella/core/loop_options.hpp"

namespace tessella {
namespace detail {

template <int Rank, int Fast, class F, class Reducer>
struct ReduceTile {
  using Value = typename Reducer::value_type;
  using Int = CounterOf<F>;
  /// Partial results, so that one cell's addition does not wait for the last one's.
  static constexpr int ways = sizeof(Value) <= 16 ? 8 : 1;
  F f;
  Reducer reducer;
  Tiles<3> tiles;

  void operator()(Index number, Value& total) const {
    Value parts[ways];
    for (Value& part : parts) reducer.init(part);
    const Box3 tile = tiles[number];
    const auto end = static_cast<Int>(tile.end[2]);
    for (auto z = static_cast<Int>(tile.begin[0]); z < tile.end[0]; ++z) {
      for (auto y = static_cast<Int>(tile.begin[1]); y < tile.end[1]; ++y) {
        auto x = static_cast<Int>(tile.begin[2]);
        for (; end - x >= ways; x += ways) {
          TESSELLA_UNROLL
          for (int way = 0; way < ways; ++way) call_at<Rank, Fast>(f, z, y, x + way, parts[way]);
        }
        for (; x < end; ++x) call_at<Rank, Fast>(f, z, y, x, parts[0]);
      }
    }
    for (const Value& part : parts) reducer.join(total, part);
  }
};

template <int Rank, int Fast, class F, class Value>
struct ReduceThread {
  static constexpr int cells = 8;
  F f;
  ThreadCells<cells> mapping;
  Tiles<3> threads;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index number, Value& total) const {
    const Index3 thread = threads[number].begin;
    if (mapping.holds(mapping.cell(thread, cells - 1))) {  // without tests between them, the loads overlap
      TESSELLA_UNROLL
      for (int i = 0; i < cells; ++i) call_at_cell<Rank, Fast>(f, mapping.cell(thread, i), total);
    } else {
      for (int i = 0; mapping.holds(mapping.cell(thread, i)); ++i)
        call_at_cell<Rank, Fast>(f, mapping.cell(thread, i), total);
    }
  }
};

template <int Fast, class Exec, int Rank, class F, class Result>
void run_reduce(const std::string& label, const Exec& exec, const Box<Rank>& given, const F& f, Result& result,
                const LoopOptions& options) {
  static_assert(is_execution_space<Exec>, "tessella: an execution space instance comes first, after any label");
  using Reducer = std::remove_const_t<Result>;
  if constexpr (requires { typename Reducer::reducer; }) {
    const Box3 box = turned<Fast>(padded(given));
    const Index3 tile = turned<Fast>(requested_tile(options.tile, Rank));
    require_countable<F>(box);
    if constexpr (runs_on_host<Exec>) {
      const Tiles<3> tiles(box, row_tile(box.extents(), tile, workers_of(exec)));
      launch_reduction(label, exec, tiles.size(), ReduceTile<Rank, Fast, F, Reducer>{f, result, tiles}, result);
    } else {
      const ThreadCells<8> mapping(box);
      const Tiles<3> threads(mapping.threads, {1, 1, 1});
      launch_reduction(label, exec, threads.size(),
                       ReduceThread<Rank, Fast, F, typename Reducer::value_type>{f, mapping, threads}, result);
    }
  } else {
    static_assert(!std::is_const_v<Result> && !is_view<Result>,
                  "tessella: the result must be a variable to sum into, or a Kokkos reducer");
    const Kokkos::Sum<Result, Kokkos::HostSpace> sum(result);
    run_reduce<Fast>(label, exec, given, f, sum, options);
    fence(exec);
  }
}

}  // namespace detail

/// As `for_each`, but calls `f(i, j, k, partial)`. `result` is a variable, which receives the sum, or a Kokkos reducer.
/// With a variable, the call waits for the sum.
template <class Exec, class View, int Rank, class F, class Result>
void reduce(const std::string& label, const Exec& exec, const View& view, const Box<Rank>& box, const F& f,
            Result&& result, const LoopOptions& options = {}) {
  const detail::ProfilingRegion region(label);
  detail::check_view<Exec, View>();
  static_assert(detail::rank_of<View> == Rank, "tessella: the box must have the View's rank");
  detail::visit_fast_axis(
      view, [&](auto fast) { detail::run_reduce<decltype(fast)::value>(label, exec, box, f, result, options); });
}

/// The same over all cells of the View.
template <class Exec, class View, class F, class Result, std::enable_if_t<detail::is_view<View>, int> = 0>
void reduce(const std::string& label, const Exec& exec, const View& view, const F& f, Result&& result,
            const LoopOptions& options = {}) {
  tessella::reduce(label, exec, view, box_of(view), f, result, options);
}

/// The same over the cells of the box, in the order that suits `Layout`, which by default is the space's own.
template <class Layout = void, class Exec, int Rank, class F, class Result>
void reduce(const std::string& label, const Exec& exec, const Box<Rank>& box, const F& f, Result&& result,
            const LoopOptions& options = {}) {
  const detail::ProfilingRegion region(label);
  using Chosen = std::conditional_t<std::is_void_v<Layout>, typename Exec::array_layout, Layout>;
  detail::run_reduce<detail::fast_axis<Chosen, Rank>>(label, exec, box, f, result, options);
}

}  // namespace tessella
