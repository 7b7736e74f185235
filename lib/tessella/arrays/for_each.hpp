#pragma once

#include <string>

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/core/detail/exec/profiling.hpp"
#include "tessella/core/loop_options.hpp"

namespace tessella {
namespace detail {

template <int Rank, int Fast, class F>
struct EachThread {
  static constexpr int cells = 4;
  F f;
  ThreadCells<cells> mapping;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    TESSELLA_UNROLL
    for (int i = 0; i < cells; ++i) {
      if (const Index3 cell = mapping.cell(thread, i); mapping.holds(cell)) call_at_cell<Rank, Fast>(f, cell);
    }
  }
};

/// A thread's cells lie a warp apart in one row. Their distance is a constant, so the compiler can tell that they do
/// not overlap, and load them all before it stores the first.
template <int Rank, int Fast, class F>
struct EachInRows {
  static constexpr int cells = 4;
  static constexpr Index warp_cells = 32 * cells;
  F f;
  Box3 box;

  Box3 threads() const { return {{}, {box.extent(0), box.extent(1), 32 * ceil_div(box.extent(2), warp_cells)}}; }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    Index3 cell = box.begin + Index3{thread[0], thread[1], thread[2] + (cells - 1) * (thread[2] & -32)};
    if (cell[2] + warp_cells - 32 < box.end[2]) {
      TESSELLA_UNROLL
      for (int i = 0; i < cells; ++i) call_at_cell<Rank, Fast>(f, cell + Index3{0, 0, 32 * i});
    } else {
      TESSELLA_NO_UNROLL
      for (; cell[2] < box.end[2]; cell[2] += 32) call_at_cell<Rank, Fast>(f, cell);
    }
  }
};

template <int Fast, class Exec, int Rank, class F>
void run_for_each(const std::string& label, const Exec& exec, const Box<Rank>& given, const F& f,
                  const LoopOptions& options) {
  static_assert(is_execution_space<Exec>, "tessella: an execution space instance comes first, after any label");
  const ProfilingRegion region(label);
  const Box3 box = turned<Fast>(padded(given));
  const Index3 tile = turned<Fast>(requested_tile(options.tile, Rank));
  require_countable<F>(box);
  if (box.empty()) return;
  if constexpr (runs_on_host<Exec>) {
    launch_tiles(label, exec, box, row_tile(box.extents(), tile, workers_of(exec)), [&f](const Box3& part) {
      with_wide_vectors([&] {
        // No store can alias a local copy, so its Views stay in registers.
        const F own = f;  // NOLINT(performance-unnecessary-copy-initialization)
        call_on_rows<Rank, Fast>(own, part);
      });
    });
  } else if (tile[2] == 0 && box.extent(2) >= 3 * EachInRows<Rank, Fast, F>::warp_cells) {
    const EachInRows<Rank, Fast, F> kernel{f, box};
    launch_threads(label, exec, kernel.threads(),
                   box.extent(1) >= 4 ? Index3{2, box.extent(0) > 1 ? 4 : 8, 32} : Index3{}, kernel);
  } else {
    const EachThread<Rank, Fast, F> kernel{f, ThreadCells<4>(box)};
    launch_threads(label, exec, kernel.mapping.threads, kernel.mapping.block(tile), kernel);
  }
}

}  // namespace detail

/// Calls `f(i, j, k)`, with one index for each axis, for each cell of the box. The calls are independent, and in the
/// order in which `view` lies in memory. Throws Error if `f` takes an `int` that cannot hold an index.
template <class Exec, class View, int Rank, class F>
void for_each(const std::string& label, const Exec& exec, const View& view, const Box<Rank>& box, const F& f,
              const LoopOptions& options = {}) {
  detail::check_view<Exec, View>();
  static_assert(detail::rank_of<View> == Rank, "tessella: the box must have the View's rank");
  detail::visit_fast_axis(
      view, [&](auto fast) { detail::run_for_each<decltype(fast)::value>(label, exec, box, f, options); });
}

/// The same for each cell of the View.
template <class Exec, class View, class F, std::enable_if_t<detail::is_view<View>, int> = 0>
void for_each(const std::string& label, const Exec& exec, const View& view, const F& f,
              const LoopOptions& options = {}) {
  tessella::for_each(label, exec, view, box_of(view), f, options);
}

/// The same for each cell of the box, in the order that suits `Layout`, which by default is the space's own.
template <class Layout = void, class Exec, int Rank, class F>
void for_each(const std::string& label, const Exec& exec, const Box<Rank>& box, const F& f,
              const LoopOptions& options = {}) {
  using Chosen = std::conditional_t<std::is_void_v<Layout>, typename Exec::array_layout, Layout>;
  detail::run_for_each<detail::fast_axis<Chosen, Rank>>(label, exec, box, f, options);
}

}  // namespace tessella
