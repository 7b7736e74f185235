#pragma once

#include <string>

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/core/detail/exec/profiling.hpp"
#include "tessella/core/detail/gpu/packs.hpp"
#include "tessella/core/detail/grid/traversal.hpp"
#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/core/per_axis.hpp"

// `transform` sees no indices, so it works on addresses in the output's memory order, whatever the layouts.
namespace tessella::detail {

template <class T>
struct Strided {
  T* data;
  Index3 stride;

  TESSELLA_INLINE T* at(const Index3& cell) const { return data + dot(cell, stride); }
  bool is_flat(const Index3& shape) const {
    return (shape[2] == 1 || stride[2] == 1) && (shape[1] == 1 || stride[1] == shape[2]) &&
           (shape[0] == 1 || stride[0] == shape[1] * shape[2]);
  }
  bool is_aligned(std::size_t cells) const { return reinterpret_cast<std::uintptr_t>(data) % (cells * sizeof(T)) == 0; }
};

template <class F, class Out, class... In>
void transform_row(const F& given, Index count, bool streams, Out* out, const In*... in) {
  const F f = given;
  if constexpr (std::is_trivial_v<Out> && 64 % sizeof(Out) == 0) {
    // Results gather in the first-level cache, and leave it without the output being read first.
    constexpr Index part = 1024 / sizeof(Out);
    for (Index done = 0, cells = 0; streams && done < count; done += cells) {
      alignas(64) Out results[part];
      cells = lesser(count - done,
                     part - static_cast<Index>(reinterpret_cast<std::uintptr_t>(out + done) % 64 / sizeof(Out)));
      for (Index i = 0; i < cells; ++i) results[i] = f(in[done + i]...);
      (prefetch_bytes(in + done + 4 * part, cells * sizeof(In)), ...);
      stream_bytes(out + done, results, cells * sizeof(Out));
    }
    if (streams) return;
  }
  TESSELLA_INDEPENDENT
  for (Index i = 0; i < count; ++i) out[i] = f(in[i]...);
}

template <class Exec, class F, class Out, class... In>
void transform_on_host(const std::string& label, const Exec& exec, const Index3& shape, Index3 tile, const F& f,
                       Strided<Out> out, Strided<const In>... in) {
  const bool rows = out.stride[2] == 1 && ((in.stride[2] == 1) && ...);
  const bool streams = rows && shape[2] >= 256 && worth_streaming(volume(shape) * sizeof(Out)) &&
                       ((static_cast<const void*>(in.data) != out.data) && ...);
  if (!rows && tile[2] == 0 && shape[0] * shape[1] > 1)
    tile = {16, 16, 64};  // an input of another layout is crossed in blocks
  launch_tiles(label, exec, {{}, shape}, row_tile(shape, tile, workers_of(exec)), [&](const Box3& part) {
    each_row(part, [&](const Index3& first) {
      if (rows)
        return with_wide_vectors([&] { transform_row(f, part.extent(2), streams, out.at(first), in.at(first)...); });
      for (Index x = 0; x < part.extent(2); ++x)
        out.at(first)[x * out.stride[2]] = f(in.at(first)[x * in.stride[2]]...);
    });
    if (streams) finish_streaming();
  });
}

/// A thread takes `Ways` packs of `Width` cells. It loads them all before it stores one.
template <int Width, int Ways, class F, class Out, class... In>
struct TransformThread {
  template <class T>
  using Cells = std::conditional_t<Width == 1, T, Pack<T, Width>>;
  F f;
  ThreadCells<Ways> mapping;
  Strided<Out> out;
  Bundle<Strided<const In>...> in;

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION static Cells<T> load(const Strided<const T>& from, const Index3& cell) {
    return reinterpret_cast<const Cells<T>*>(from.data)[dot(cell, from.stride)];
  }
  KOKKOS_FORCEINLINE_FUNCTION Cells<Out> compute(const Cells<In>&... values) const {
    if constexpr (Width == 1) {
      return f(values...);
    } else {
      Cells<Out> results;
      TESSELLA_UNROLL
      for (int i = 0; i < Width; ++i) results[i] = f(values[i]...);
      return results;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Strided<const In>&... from, const Index3& thread) const {
    auto* to = reinterpret_cast<Cells<Out>*>(out.data);
    if (mapping.holds(mapping.cell(thread, Ways - 1))) {
      Cells<Out> results[Ways];
      TESSELLA_UNROLL
      for (int i = 0; i < Ways; ++i) results[i] = compute(load(from, mapping.cell(thread, i))...);
      TESSELLA_UNROLL
      for (int i = 0; i < Ways; ++i) to[dot(mapping.cell(thread, i), out.stride)] = results[i];
    } else {
      for (int i = 0; mapping.holds(mapping.cell(thread, i)); ++i)
        to[dot(mapping.cell(thread, i), out.stride)] = compute(load(from, mapping.cell(thread, i))...);
    }
  }
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    in.unpack([&](const Strided<const In>&... from) { (*this)(from..., thread); });
  }
};

template <class Exec, class F, class Out, class... In>
void transform_on_device(const std::string& label, const Exec& exec, Box3 box, const Index3& tile, const F& f,
                         Strided<Out> out, Strided<const In>... in) {
  if constexpr (is_cell_type<Out> && (is_cell_type<In> && ...)) {
    constexpr int width = 16 / std::max({sizeof(Out), sizeof(In)...});
    if (box.end[0] * box.end[1] == 1 && out.is_flat(box.end) && out.is_aligned(width) &&
        ((in.is_flat(box.end) && in.is_aligned(width)) && ...)) {
      const ThreadCells<2> packs({{}, {1, 1, box.end[2] / width}});
      launch_threads(label, exec, packs.threads, tile,
                     TransformThread<width, 2, F, Out, In...>{f, packs, out, {in...}});
      box.begin[2] = packs.box.end[2] * width;
    }
  }
  const ThreadCells<4> cells(box);
  launch_threads(label, exec, cells.threads, cells.block(tile),
                 TransformThread<1, 4, F, Out, In...>{f, cells, out, {in...}});
}

template <class Exec, class F, class Out, class... In>
void transform_cells(const std::string& label, const Exec& exec, Index3 shape, const Index3& tile, const F& f,
                     Strided<Out> out, Strided<const In>... in) {
  if (tile[2] == 0 && out.is_flat(shape) && (in.is_flat(shape) && ...)) {
    shape = {1, 1, volume(shape)};
    out.stride = {0, 0, 1};
    ((in.stride = out.stride), ...);
  }
  if constexpr (runs_on_host<Exec>) {
    transform_on_host(label, exec, shape, tile, f, out, in...);
  } else {
    transform_on_device(label, exec, {{}, shape}, tile, f, out, in...);
  }
}

template <class T>
struct Same {
  KOKKOS_FORCEINLINE_FUNCTION T operator()(const T& value) const { return value; }
};

template <class Exec, class F, class Out, class... In>
void transform_views(const std::string& label, const Exec& exec, const Tile& wanted, const F& f, const Out& out,
                     const In&... in) {
  const ProfilingRegion region(label);
  (check_views<Exec, In, Out>(), ...);
  using Cell = typename Out::value_type;
  const Array target = geometry_of(out);
  (require_same_shape(geometry_of(in), target), ...);
  const Order order = memory_order(target);
  const Index3 tile = order(requested_tile(wanted, target.rank));
  if (target.box.empty()) return;
  const Index3 shape = order(target.box.end);
  const auto write_to = [&](const Strided<Cell>& to) {
    transform_cells(label, exec, shape, tile, f, to,
                    Strided<typename In::const_value_type>{in.data(), order(geometry_of(in).stride)}...);
  };
  const Strided<Cell> to{out.data(), order(target.stride)};
  if (((!views_overlap(in, out) || (sizeof(*in.data()) == sizeof(Cell) && same_cells(geometry_of(in), target))) && ...))
    return write_to(to);

  const Kokkos::View<Cell*, typename Exec::memory_space> aside(
      Kokkos::view_alloc(Kokkos::WithoutInitializing, "tessella::workspace"), out.size());
  const Index3 packed{shape[1] * shape[2], shape[2], 1};
  write_to({aside.data(), packed});
  transform_cells("tessella::copy", exec, shape, {}, Same<Cell>(), to, Strided<const Cell>{aside.data(), packed});
  fence(exec);
}

}  // namespace tessella::detail
