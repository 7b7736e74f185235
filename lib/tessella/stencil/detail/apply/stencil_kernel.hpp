#pragma once

#include <string>

#include "tessella/arrays/detail/transform.hpp"
#include "tessella/stencil/detail/apply/stencil_threads.hpp"

// Runs a user's stencil. Cells are in memory order here, and in logical order in Neighbours.
namespace tessella::detail {

// GCC cannot flatten through a function that it must inline, and in a large file then leaves a call for each cell.
#ifdef __CUDA_ARCH__
#define TESSELLA_CALLS_STENCIL KOKKOS_FORCEINLINE_FUNCTION
#else
#define TESSELLA_CALLS_STENCIL KOKKOS_INLINE_FUNCTION
#endif

template <int Reach, int Rank, int Fast, int Outputs, class F, class Out, class... In>
struct StencilKernel {
  using Cell = Out;
  using Results = Kokkos::Array<Out, Outputs>;
  static constexpr int outputs = Outputs;
  static constexpr int input_bytes = (sizeof(In) + ...);
  static constexpr unsigned all_axes = 7;
  static constexpr unsigned outer_axes = all_axes & ~(1U << Fast);
  F f;
  Bundle<StencilInput<In>...> in;
  Kokkos::Array<Strided<Out>, Outputs> out;
  Index3 shape;        ///< in logical order
  Box3 interior;       ///< the cells whose neighbours all lie inside
  OffsetFault* fault;  ///< null on a GPU

  template <class... Near>
  TESSELLA_CALLS_STENCIL Results evaluate(const Near&... neighbours) const {
    const auto value = f(neighbours...);
    Results results;
    if constexpr (std::is_convertible_v<decltype(value), Out>) {
      static_assert(Outputs == 1,
                    "tessella: a stencil with several outputs returns a Kokkos::Array with a value for each");
      results[0] = static_cast<Out>(value);
    } else {
      static_assert(sizeof(value) == Outputs * sizeof(value[0]),
                    "tessella: a stencil returns one value for each output");
      TESSELLA_UNROLL
      for (int i = 0; i < Outputs; ++i) results[i] = static_cast<Out>(value[i]);
    }
    return results;
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION Siting<T> in_place(const StencilInput<T>& input, const Index3& cell,
                                                 unsigned checked) const {
    Index3 stride = input.stride;
    stride[Fast] = 1;
    return {input.data + dot(cell, stride), stride, checked, Reach, fault};
  }

  template <unsigned Checked>
  TESSELLA_CALLS_STENCIL Results compute(const Index3& cell, const StencilInput<In>&... inputs) const {
    const Index3 logical = turned<Fast>(cell);
    return evaluate(NeighboursAccess::make<Rank>(inputs, shape, logical, in_place(inputs, logical, Checked))...);
  }

  static constexpr Index part = 512;
  using Rows = Out[Outputs][part];

  /// Computes the cells from `begin` to `end` of the row part that starts at `first`.
  template <unsigned Checked>
  __attribute__((flatten)) void compute_row(Index3 first, Index begin, Index end, Out (*__restrict rows)[part],
                                            const StencilInput<In>&... inputs) const {
    TESSELLA_INDEPENDENT
    for (Index x = begin; x < end; ++x) {
      const Results results = compute<Checked>({first[0], first[1], x}, inputs...);
      TESSELLA_UNROLL
      for (int i = 0; i < Outputs; ++i) rows[i][x - first[2]] = results[i];
    }
  }

  template <unsigned Checked>
  __attribute__((noinline, flatten)) void compute_near_face(const Index3& first, Index begin, Index end,
                                                            Out (*rows)[part],
                                                            const StencilInput<In>&... inputs) const {
    compute_row<Checked>(first, begin, end, rows, inputs...);
  }

  /// Starts to fetch the cells that the part after the next will be the first to read.
  template <class T>
  static void prefetch_upcoming(const StencilInput<T>& input, const Index3& first, Index count) {
    const Index3 ahead{Rank == 3 ? Reach : 0, Rank == 3 ? 2 : (Rank == 2 ? Reach + 1 : 0), Rank == 1 ? 2 * part : 0};
    prefetch_bytes(input.data + dot(turned<Fast>(first + ahead), input.stride), count * sizeof(T));
  }

  void compute_inside(const Index3& first, Index begin, Index end, Out (*__restrict rows)[part],
                      const StencilInput<In>&... inputs) const {
    constexpr Index run = 64;  // a burst of more prefetches would stall
    if (end - begin < run) return compute_row<0>(first, begin, end, rows, inputs...);
    for (Index x = begin; x < end; x += run) {
      const Index from = lesser(x, end - run);
      (prefetch_upcoming(inputs, {first[0], first[1], x}, run), ...);
      compute_row<0>(first, from, from + run, rows, inputs...);
    }
  }

  void compute_tile(const Box3& tile, bool streams, const StencilInput<In>&... inputs) const {
    alignas(64) Rows rows;
    each_row(tile, [&](Index3 first) {
      const bool inside = first[0] >= interior.begin[0] && first[0] < interior.end[0] &&
                          first[1] >= interior.begin[1] && first[1] < interior.end[1];
      for (; first[2] < tile.end[2]; first[2] += part) {
        const Index end = lesser(first[2] + part, tile.end[2]);
        const Index low = std::clamp(interior.begin[2], first[2], end);
        const Index high = std::clamp(interior.end[2], low, end);
        if (inside) {
          with_wide_vectors([&] { compute_inside(first, low, high, rows, inputs...); });
        } else {
          compute_near_face<outer_axes>(first, low, high, rows, inputs...);
        }
        if (first[2] < low) compute_near_face<all_axes>(first, first[2], low, rows, inputs...);
        if (high < end) compute_near_face<all_axes>(first, high, end, rows, inputs...);
        for (int i = 0; i < Outputs; ++i) {
          if (streams && out[i].stride[2] == 1) {
            stream_bytes(out[i].at(first), rows[i], (end - first[2]) * sizeof(Out));
          } else {
            convert_row(rows[i], type_of<Out>(), 1, out[i].at(first), type_of<Out>(), out[i].stride[2], end - first[2]);
          }
        }
      }
    });
    if (streams) finish_streaming();
  }
};

template <int Reach, int Rank, int Fast, int Outputs, class Exec, class F, class Out, class... In>
void run_stencil(const std::string& label, const Exec& exec, const Index3& shape, const Index3& wanted, const F& f,
                 const Kokkos::Array<Strided<Out>, Outputs>& out, const StencilInput<In>&... in) {
  using Kernel = StencilKernel<Reach, Rank, Fast, Outputs, F, Out, In...>;
  const Box3 box{{}, turned<Fast>(shape)};
  const Box3 inside = turned<Fast>(padded(interior(unpadded<Rank>({{}, shape}), Reach)));
  if constexpr (runs_on_host<Exec>) {
    OffsetFault fault;
    const Kernel kernel{f, {in...}, out, shape, inside, &fault};
    const bool streams = box.end[2] >= 128 && worth_streaming(box.size() * sizeof(Out) * Outputs);
    const Index3 tile =
        stencil_tile(box.end, wanted, {2 * Reach + 1, 2 * Reach + 1, 1}, Kernel::input_bytes, workers_of(exec));
    launch_tiles(label, exec, box, tile, [&](const Box3& part) { kernel.compute_tile(part, streams, in...); });
    fault.throw_if_noted(label, Rank, Reach);
  } else {
    const Kernel kernel{f, {in...}, out, shape, inside, nullptr};
    launch_stencil<Reach, Rank, Fast>(label, exec, kernel, box, wanted, in...);
  }
}

}  // namespace tessella::detail
