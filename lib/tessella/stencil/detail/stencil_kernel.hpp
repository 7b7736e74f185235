#pragma once

#include <string>

#include "tessella/arrays/detail/transform.hpp"
#include "tessella/stencil/detail/stencil_input.hpp"

// Runs a user's stencil. Cells are in memory order here, and in logical order in Neighbours.
namespace tessella::detail {

template <int Reach, int Rank, int Fast, int Outputs, class F, class Out, class... In>
struct StencilKernel {
  using Results = Kokkos::Array<Out, Outputs>;
  static constexpr unsigned all_axes = 7;
  static constexpr unsigned outer_axes = all_axes & ~(1U << Fast);
  /// On a GPU: the cells of a thread, which share the loads of their neighbours.
  static constexpr int cells = Reach * sizeof...(In) * sizeof(Out) <= 4 ? 8 : 4;

  F f;
  Bundle<StencilInput<In>...> in;
  Kokkos::Array<Strided<Out>, Outputs> out;
  Index3 shape;   ///< in logical order
  Box3 interior;  ///< the cells whose neighbours all lie inside

  template <unsigned Checked>
  KOKKOS_FORCEINLINE_FUNCTION Results compute(const Index3& cell, int lane, const StencilInput<In>&... inputs) const {
    const auto value = f(NeighboursAccess::make<Rank>(inputs, shape, turned<Fast>(cell), {Fast, Checked, lane})...);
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

  static constexpr Index part = 512;
  using Rows = Out[Outputs][part];

  /// Computes the cells from `begin` to `end` of the row part that starts at `first`.
  template <unsigned Checked>
  __attribute__((noinline, flatten)) void compute_row(Index3 first, Index begin, Index end,
                                                      Out (*__restrict rows)[part],
                                                      const StencilInput<In>&... inputs) const {
    TESSELLA_INDEPENDENT
    for (Index x = begin; x < end; ++x) {
      const Results results = compute<Checked>({first[0], first[1], x}, -1, inputs...);
      TESSELLA_UNROLL
      for (int i = 0; i < Outputs; ++i) rows[i][x - first[2]] = results[i];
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
        inside ? compute_row<0>(first, low, high, rows, inputs...)
               : compute_row<outer_axes>(first, low, high, rows, inputs...);
        if (first[2] < low) compute_row<all_axes>(first, first[2], low, rows, inputs...);
        if (high < end) compute_row<all_axes>(first, high, end, rows, inputs...);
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

  KOKKOS_FORCEINLINE_FUNCTION void store(const Index3& cell, const Results& results) const {
    TESSELLA_UNROLL
    for (int i = 0; i < Outputs; ++i) *out[i].at(cell) = results[i];
  }

  KOKKOS_FORCEINLINE_FUNCTION void store_pack(const Index3& first, const Results (&results)[pack_cells]) const {
    TESSELLA_UNROLL
    for (int i = 0; i < Outputs; ++i) {
      *reinterpret_cast<Pack<Out, pack_cells>*>(out[i].at(first)) = {results[0][i], results[1][i], results[2][i],
                                                                     results[3][i]};
    }
  }

  template <unsigned Checked>
  KOKKOS_FORCEINLINE_FUNCTION void compute_column(const Index3& first, const Index3& along,
                                                  const StencilInput<In>&... inputs) const {
    Results results[cells];
    TESSELLA_UNROLL
    for (int i = 0; i < cells; ++i)
      results[i] = compute<Checked>(first + Index3{i * along[0], i * along[1], i * along[2]}, -1, inputs...);
    TESSELLA_UNROLL
    for (int i = 0; i < cells; ++i) store(first + Index3{i * along[0], i * along[1], i * along[2]}, results[i]);
  }
};

/// A GPU thread has a column of cells on the outermost axis; in a single row, cells that lie far apart.
template <int Rank, class Kernel>
struct StencilThread {
  static constexpr int cells = Kernel::cells;
  static constexpr int axis = 3 - Rank;
  Kernel kernel;
  Box3 box;
  Index threads;  ///< on that axis

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    Index3 first = thread;
    Index3 along{};
    first[axis] *= Rank == 1 ? 1 : cells;
    along[axis] = Rank == 1 ? threads : 1;
    Index3 last = first;
    last[axis] += (cells - 1) * along[axis];
    kernel.in.unpack([&](const auto&... inputs) {
      if (kernel.interior.contains(first) && last[axis] < kernel.interior.end[axis]) {
        kernel.template compute_column<0>(first, along, inputs...);
      } else if (last[axis] < box.end[axis]) {
        kernel.template compute_column<Kernel::all_axes>(first, along, inputs...);
      } else {
        for (; first[axis] < box.end[axis]; first = first + along)
          kernel.store(first, kernel.template compute<Kernel::all_axes>(first, -1, inputs...));
      }
    });
  }
};

/// The same with a pack in each plane. Rows consist of whole packs.
template <int Rank, int Fast, class Kernel>
struct PackThread {
  static constexpr int planes = Rank == 1 ? 1 : Kernel::cells / 2;
  static constexpr int axis = Rank == 3 ? 0 : 1;
  Kernel kernel;
  Index last;  ///< the first plane of the last thread, which may repeat some of its neighbour's

  template <unsigned Checked, class... Inputs>
  KOKKOS_FORCEINLINE_FUNCTION void compute(const Index3& first, const Inputs&... inputs) const {
    typename Kernel::Results results[planes][pack_cells];
    TESSELLA_UNROLL
    for (int plane = 0; plane < planes; ++plane) {
      TESSELLA_UNROLL
      for (int lane = 0; lane < pack_cells; ++lane)
        results[plane][lane] = kernel.template compute<Checked>(
            first + Index3{axis == 0 ? plane : 0, axis == 1 ? plane : 0, lane}, lane, inputs...);
    }
    TESSELLA_UNROLL
    for (int plane = 0; plane < planes; ++plane)
      kernel.store_pack(first + Index3{axis == 0 ? plane : 0, axis == 1 ? plane : 0, 0}, results[plane]);
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    Index3 first{thread[0], thread[1], thread[2] * pack_cells};
    first[axis] = lesser(first[axis] * planes, last);
    const Box3& inside = kernel.interior;
    kernel.in.unpack([&](const auto&... inputs) {
      // A row's ends are always checked, so the threads of a warp take one branch.
      if (first[0] >= inside.begin[0] && first[1] >= inside.begin[1] && first[1 - axis] < inside.end[1 - axis] &&
          first[axis] + planes <= inside.end[axis]) {
        compute<1U << Fast>(first, inputs...);
      } else {
        compute<Kernel::all_axes>(first, inputs...);
      }
    });
  }
};

template <class T>
bool has_whole_packs(const T* data, const Index3& stride) {
  return stride[2] == 1 && stride[1] % pack_cells == 0 && stride[0] % pack_cells == 0 &&
         reinterpret_cast<std::uintptr_t>(data) % (pack_cells * sizeof(T)) == 0;
}

template <int Reach, int Rank, int Fast, int Outputs, class Exec, class F, class Out, class... In>
void run_stencil(const std::string& label, const Exec& exec, const Index3& shape, const Index3& wanted, const F& f,
                 const Kokkos::Array<Strided<Out>, Outputs>& out, const StencilInput<In>&... in) {
  using Kernel = StencilKernel<Reach, Rank, Fast, Outputs, F, Out, In...>;
  const Box3 box{{}, turned<Fast>(shape)};
  const Box3 inside = turned<Fast>(padded(interior(unpadded<Rank>({{}, shape}), Reach)));
  const Kernel kernel{f, {in...}, out, shape, inside};
  if constexpr (runs_on_host<Exec>) {
    const bool streams = box.end[2] >= 128 && worth_streaming(box.size() * sizeof(Out) * Outputs);
    const Index3 tile =
        stencil_tile(box.end, wanted, {2 * Reach + 1, 2 * Reach + 1, 1}, (Index{sizeof(In)} + ...), workers_of(exec));
    launch_tiles(label, exec, box, tile, [&](const Box3& part) { kernel.compute_tile(part, streams, in...); });
  } else {
    using Packs = PackThread<Rank, Fast, Kernel>;
    bool packs = box.end[2] % pack_cells == 0 && box.end[Packs::axis] >= Packs::planes &&
                 (has_whole_packs(in.data, turned<Fast>(in.stride)) && ...);
    for (int i = 0; i < Outputs; ++i) packs &= has_whole_packs(out[i].data, out[i].stride);
    if (packs) {
      Index3 share{1, 1, pack_cells};
      share[Packs::axis] = Packs::planes;
      const Index3 block = wanted[2] > 0 ? Tiles<3>({{}, wanted}, share).counts()
                                         : (Rank == 3 && box.end[2] >= 128 ? Index3{1, 8, 32} : Index3{});
      return launch_threads < sizeof...(In) * sizeof(Out) <= 4
                 ? 3
                 : 2 > (label, exec, {{}, Tiles<3>(box, share).counts()}, block,
                        Packs{kernel, box.end[Packs::axis] - Packs::planes});
    }
    constexpr int axis = 3 - Rank;
    Box3 threads = box;
    threads.end[axis] = ceil_div(box.end[axis], Kernel::cells);
    Index3 block = wanted[2] > 0 || Rank < 3 || box.end[2] < 64 ? wanted : Index3{1, 4, 64};
    if (Rank > 1) block[axis] = ceil_div(block[axis], Kernel::cells);
    launch_threads<3>(label, exec, threads, block, StencilThread<Rank, Kernel>{kernel, box, threads.end[axis]});
  }
}

}  // namespace tessella::detail
