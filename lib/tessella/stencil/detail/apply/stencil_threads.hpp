#pragma once

#include "tessella/arrays/detail/transform.hpp"
#include "tessella/stencil/detail/apply/stencil_input.hpp"

// How the threads of a GPU divide a user's stencil. Cells are in memory order here.

namespace tessella::detail {

/// A thread has a column of cells on the outermost axis; in a single row, cells that lie far apart.
template <int Reach, int Rank, class Kernel>
struct ColumnThread {
  static constexpr int cells = Reach * Kernel::input_bytes <= 4 ? 8 : 4;
  static constexpr int axis = 3 - Rank;

  Kernel kernel;
  Box3 box;
  Index threads;  ///< on that axis

  KOKKOS_FORCEINLINE_FUNCTION void store(const Index3& cell, const typename Kernel::Results& results) const {
    TESSELLA_UNROLL
    for (int i = 0; i < Kernel::outputs; ++i) *kernel.out[i].at(cell) = results[i];
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const auto cell = [&](int i) {
      Index3 at = thread;
      at[axis] = Rank == 1 ? at[axis] + i * threads : at[axis] * cells + i;
      return at;
    };
    kernel.in.unpack([&](const auto&... inputs) {
      if (kernel.interior.contains(cell(0)) && cell(cells - 1)[axis] < kernel.interior.end[axis]) {
        typename Kernel::Results results[cells];
        TESSELLA_UNROLL
        for (int i = 0; i < cells; ++i) results[i] = kernel.template compute<0>(cell(i), inputs...);
        TESSELLA_UNROLL
        for (int i = 0; i < cells; ++i) store(cell(i), results[i]);
        return;
      }
      TESSELLA_NO_UNROLL
      for (int i = 0; i < cells && cell(i)[axis] < box.end[axis]; ++i)
        store(cell(i), kernel.template compute<Kernel::all_axes>(cell(i), inputs...));
    });
  }
};

/// A block of cells and all that lies in reach, in a thread's registers. The compiler drops what the stencil never
/// reads.
template <class T, int Reach, int Rank, int Fast, int Planes, int Width>
class Nearby {
 public:
  KOKKOS_FORCEINLINE_FUNCTION Nearby(const StencilInput<T>& input, const Index3& shape, const Index3& first,
                                     bool at_edge)
      : input_(input), shape_(shape), first_(first) {
    const Index3 stride = turned<Fast>(input.stride);
    TESSELLA_UNROLL
    for (int z = 0; z < extent(0); ++z) {
      TESSELLA_UNROLL
      for (int y = 0; y < extent(1); ++y) {
        const T* row = input.data + source(0, z) * stride[0] + source(1, y) * stride[1];
        const Pack<T, Width> pack = load_pack<Width>(row + first[2]);
        TESSELLA_UNROLL
        for (int x = 0; x < extent(2); ++x)
          cells_[place(z, y, x)] = in_block(2, x) ? pack[x - Reach] : load_constant(row + source(2, x));
      }
    }
    if (at_edge && input.alters) {
      alter<turned_axis<Fast>(0)>();
      alter<turned_axis<Fast>(1)>();
      alter<turned_axis<Fast>(2)>();
    }
  }

  /// The neighbours of the cell at `offset` from the block's first.
  KOKKOS_FORCEINLINE_FUNCTION Neighbours<T, Rank> around(const Index3& offset) const {
    const T* centre = cells_ + place(offset[0] + halo(0), offset[1] + halo(1), offset[2] + Reach);
    const Siting<T> at{centre, turned<Fast>(Index3{place(1, 0, 0), place(0, 1, 0), 1}), 0, Reach, nullptr};
    return NeighboursAccess::make<Rank>(input_, shape_, turned<Fast>(first_ + offset), at);
  }

 private:
  TESSELLA_INLINE static constexpr int halo(int axis) { return axis >= 3 - Rank ? Reach : 0; }
  TESSELLA_INLINE static constexpr int block(int axis) { return axis == 2 ? Width : (axis == 3 - Rank ? Planes : 1); }
  TESSELLA_INLINE static constexpr int extent(int axis) { return block(axis) + 2 * halo(axis); }
  TESSELLA_INLINE static constexpr int place(int z, int y, int x) { return (z * extent(1) + y) * extent(2) + x; }
  TESSELLA_INLINE static constexpr bool in_block(int axis, int i) {
    return i >= halo(axis) && i < halo(axis) + block(axis);
  }

  TESSELLA_INLINE Index index(int axis, int i) const { return first_[axis] + i - halo(axis); }
  TESSELLA_INLINE const Face<T>& face(int axis, int i) const {
    return input_.faces[turned_axis<Fast>(axis)][i < Reach ? 0 : 1];
  }
  TESSELLA_INLINE bool outside(int axis, int i) const {
    return !in_block(axis, i) && (i < Reach ? index(axis, i) < 0 : index(axis, i) >= shape_[turned_axis<Fast>(axis)]);
  }
  TESSELLA_INLINE Index source(int axis, int i) const {
    return outside(axis, i) ? face(axis, i).leads_to(index(axis, i)) : index(axis, i);
  }

  template <int Axis>
  TESSELLA_INLINE void alter() {
    TESSELLA_UNROLL
    for (int n = 0; n < place(extent(0), 0, 0); ++n) {
      const int i = n / place(Axis == 0, Axis == 1, Axis == 2) % extent(Axis);
      if (outside(Axis, i)) cells_[n] = face(Axis, i).ghost(index(Axis, i), cells_[n]);
    }
  }

  const StencilInput<T>& input_;
  const Index3& shape_;
  Index3 first_;
  T cells_[place(extent(0), 0, 0)];
};

/// A thread has a pack in each of a few planes. Rows consist of whole packs.
template <int Reach, int Rank, int Fast, class Kernel>
struct PackThread {
  static constexpr int width = sizeof(typename Kernel::Cell) == 8 ? 2 : 4;
  static constexpr int planes = Rank == 1 ? 1 : (Reach * Kernel::input_bytes * width <= 16 ? 4 : 2);
  static constexpr int axis = Rank == 3 ? 0 : 1;

  Kernel kernel;
  Index last;  ///< the first plane of the last thread, which may repeat some of its neighbour's

  template <class T>
  static bool suits(const T* data, const Index3& stride) {
    return stride[2] == 1 && stride[1] % width == 0 && stride[0] % width == 0 &&
           reinterpret_cast<std::uintptr_t>(data) % (width * sizeof(T)) == 0;
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION auto nearby(const StencilInput<T>& input, const Index3& first, bool at_edge) const {
    return Nearby<T, Reach, Rank, Fast, planes, width>(input, kernel.shape, first, at_edge);
  }

  template <class... Near>
  KOKKOS_FORCEINLINE_FUNCTION void compute(const Index3& first, const Near&... near) const {
    TESSELLA_UNROLL
    for (int plane = 0; plane < planes; ++plane) {
      const Index3 row{axis == 0 ? plane : 0, axis == 1 ? plane : 0, 0};
      Pack<typename Kernel::Cell, width> packs[Kernel::outputs];
      TESSELLA_UNROLL
      for (int lane = 0; lane < width; ++lane) {
        const auto results = kernel.evaluate(near.around({row[0], row[1], lane})...);
        TESSELLA_UNROLL
        for (int i = 0; i < Kernel::outputs; ++i) packs[i][lane] = results[i];
      }
      TESSELLA_UNROLL
      for (int i = 0; i < Kernel::outputs; ++i) store_pack(kernel.out[i].at(first + row), packs[i]);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    Index3 first{thread[0], thread[1], thread[2] * width};
    first[axis] = lesser(first[axis] * planes, last);
    const Index3 corner = first + Index3{axis == 0 ? planes - 1 : 0, axis == 1 ? planes - 1 : 0, width - 1};
    const bool at_edge = !kernel.interior.contains(first) || !kernel.interior.contains(corner);
    kernel.in.unpack([&](const auto&... inputs) { compute(first, nearby(inputs, first, at_edge)...); });
  }
};

template <int Reach, int Rank, int Fast, class Exec, class Kernel, class... In>
void launch_stencil(const std::string& label, const Exec& exec, const Kernel& kernel, const Box3& box,
                    const Index3& wanted, const StencilInput<In>&... in) {
  if constexpr (Reach <= (Rank == 3 ? 2 : 4)) {
    using Packs = PackThread<Reach, Rank, Fast, Kernel>;
    bool packs = box.end[2] % Packs::width == 0 && box.end[Packs::axis] >= Packs::planes &&
                 (Packs::suits(in.data, turned<Fast>(in.stride)) && ...);
    for (int i = 0; i < Kernel::outputs; ++i) packs &= Packs::suits(kernel.out[i].data, kernel.out[i].stride);
    if (packs) {
      Index3 per_thread{1, 1, Packs::width};
      per_thread[Packs::axis] = Packs::planes;
      const Index3 usual = Rank == 3 && box.end[2] >= 128 ? Index3{1, 8, 32} : Index3{};
      const Index3 block = wanted[2] > 0 ? Tiles<3>({{}, wanted}, per_thread).counts() : usual;
      constexpr int blocks = Reach <= 1 ? 2 : 1;
      return launch_threads<blocks>(label, exec, {{}, Tiles<3>(box, per_thread).counts()}, block,
                                    Packs{kernel, box.end[Packs::axis] - Packs::planes});
    }
  }
  using Columns = ColumnThread<Reach, Rank, Kernel>;
  Box3 threads = box;
  threads.end[Columns::axis] = ceil_div(box.end[Columns::axis], Columns::cells);
  Index3 block = wanted[2] > 0 || Rank < 3 || box.end[2] < 64 ? wanted : Index3{1, 4, 64};
  if (Rank > 1) block[Columns::axis] = ceil_div(block[Columns::axis], Columns::cells);
  launch_threads<3>(label, exec, threads, block, Columns{kernel, box, threads.end[Columns::axis]});
}

}  // namespace tessella::detail
