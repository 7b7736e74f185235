#pragma once

#include "tessella/core/detail/exec/cells.hpp"

// What the portable kernels are made of. Each is a functor on Views whose axes are in memory order, so the last index
// has unit stride whatever the layout. They define their operations, and run on any space.
namespace tessella::detail {

template <class T, class Arrangement>
using VolumeIn = Kokkos::View<T***, Arrangement, Kokkos::AnonymousSpace, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
/// Cells of any space, counted from 0. The compiler knows the rows of a packed one to be contiguous.
template <class T>
using Volume = VolumeIn<T, Kokkos::LayoutStride>;
template <class T>
using PackedVolume = VolumeIn<T, Kokkos::LayoutRight>;

template <class T>
Volume<T> volume_of(const Array& array) {
  const Index3 n = array.box.extents();
  return Volume<T>(static_cast<T*>(array.data),
                   Kokkos::LayoutStride(n[0], array.stride[0], n[1], array.stride[1], n[2], array.stride[2]));
}

template <class T>
PackedVolume<T> packed_volume_of(const Array& array) {
  return PackedVolume<T>(static_cast<T*>(array.data), array.box.extent(0), array.box.extent(1), array.box.extent(2));
}

// A run is the cells of a row that one call of a window's kernel takes, so that they share the work of finding each
// member. On the host they are a few vectors. On a GPU they lie a warp apart, so that a warp's loads are contiguous.
inline constexpr int host_run = 32;
inline constexpr int device_run = 8;
inline constexpr int device_step = 32;

/// Rows are padded to a multiple of this. It is 1 for rows too short for runs, which go cell by cell.
inline Index run_span(const Space& space, Index row_length) {
  const Index span = space.on_device() ? device_run * device_step : host_run;
  return 3 * row_length < span ? 1 : span;
}

/// Stands in a loop over members, before the loop over a run. At -O3, GCC would otherwise unroll the first and jam the
/// copies into the second, which then does not vectorise.
KOKKOS_FORCEINLINE_FUNCTION void keep_loops_apart() {
#if !defined(__CUDA_ARCH__) && !defined(__clang__)
  asm volatile("");
#endif
}

/// Room for the cells that a box of this shape reads through `reach`, with rows of whole runs.
inline Box3 padded_box(const Space& space, Index3 shape, const Box3& reach) {
  shape[2] = round_up(shape[2], run_span(space, shape[2]));
  return {{}, reached({{}, shape}, reach).extents()};
}

#ifdef TESSELLA_ALSO_FOR_AVX2
template <class Work>
__attribute__((target("avx2,fma"), flatten)) void call_with_fma(const Work& work) {
  work();
}
#endif

/// On the host: calls `work`, compiled with AVX2 where the processor has it.
template <class Work>
void call_vectorised(const Work& work) {
#ifdef TESSELLA_ALSO_FOR_AVX2
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return call_with_fma(work);
#endif
  work();
}

/// As `for_cells`, for work that counts bits or has loops to vectorise. A host's tile has about `batch` cells.
template <int MinBlocks = 1, class Work>
void for_cells_vectorised(const char* label, const Space& space, const Box3& box, Index batch, const Work& work) {
  if constexpr (has_device) {
    if (space.on_device()) return launch_threads<MinBlocks>(label, device_of(space), box, {}, work);
  }
  space.for_tiles(label, box, row_tile(box.extents(), {}, space.workers(), batch), [&](const Box3& part, int) {
    call_vectorised([&] { each_cell(Box3(part), Work(work)); });  // copies, which no store can change
  });
}

template <class Kernel, int Run, int Step>
struct OnOneRun {
  Kernel kernel;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& at) const {
    kernel.template run<Run, Step>(at[0], at[1], at[2] / Step * Step * Run + at[2] % Step);
  }
};

/// Calls `kernel.run<Run, Step>(z, y, x)` for each run of a box of this shape, through an MDRangePolicy of tiles.
template <class Kernel>
void for_runs(const char* label, const Space& space, const Index3& shape, const Index3& tile, const Kernel& kernel) {
  const Index span = run_span(space, shape[2]);
  if (span == 1) return for_cells(label, space, {{}, shape}, tile, OnOneRun<Kernel, 1, 1>{kernel});
  if constexpr (has_device) {
    if (space.on_device())
      return launch_threads(label, device_of(space), {{}, {shape[0], shape[1], round_up(shape[2], span) / device_run}},
                            tile, OnOneRun<Kernel, device_run, device_step>{kernel});
  }
  // The rows that a tile reads stay in the cache while its planes go by.
  Index3 sides = tile[2] > 0 ? tile : balanced_tile(shape, {64, 16, 1024}, space.workers());
  sides[2] = round_up(sides[2], host_run);
  space.for_tiles(label, {{}, shape}, sides, [&](const Box3& part, int /*worker*/) {
    call_vectorised([&] {
      each_row(part, [&](const Index3& row) {
        for (Index x = row[2]; x < part.end[2]; x += host_run) kernel.template run<host_run, 1>(row[0], row[1], x);
      });
    });
  });
}

}  // namespace tessella::detail
