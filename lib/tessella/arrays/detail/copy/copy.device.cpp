#include "tessella/arrays/detail/copy/copy.hpp"

#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"
#include "tessella/core/detail/gpu/packs.hpp"

namespace tessella::detail {
namespace {

/// Moves cells as they are.
template <class T>
struct Plain {
  using Value = T;
  KOKKOS_FORCEINLINE_FUNCTION static T load(const Array& in, Index at) { return static_cast<const T*>(in.data)[at]; }
  KOKKOS_FORCEINLINE_FUNCTION static void store(const Array& out, Index at, T value) {
    static_cast<T*>(out.data)[at] = value;
  }
};

/// Converts cells through a type that holds the input's values.
template <class T>
struct Carried {
  using Value = T;
  KOKKOS_FORCEINLINE_FUNCTION static T load(const Array& in, Index at) { return load_as<T>(in.data, in.type, at); }
  KOKKOS_FORCEINLINE_FUNCTION static void store(const Array& out, Index at, T value) {
    store_as(out.data, out.type, at, value);
  }
};

template <class Mover, int Cells>
struct CopyRows {
  Array in, out;
  Index threads;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    typename Mover::Value values[Cells]{};
    const Index from = dot(cell, in.stride);
    const Index to = dot(cell, out.stride);
    TESSELLA_UNROLL
    for (int i = 0; i < Cells; ++i) {
      if (cell[2] + i * threads < in.box.end[2]) values[i] = Mover::load(in, from + i * threads * in.stride[2]);
    }
    TESSELLA_UNROLL
    for (int i = 0; i < Cells; ++i) {
      if (cell[2] + i * threads < in.box.end[2]) Mover::store(out, to + i * threads * out.stride[2], values[i]);
    }
  }
};

template <class Mover, int Cells>
void copy_rows(const Space& space, const Array& in, const Array& out, const Index3& tile) {
  Box3 threads = out.box;
  threads.end[2] = ceil_div(threads.end[2], Cells);
  launch_threads("tessella::copy", device_of(space), threads, tile, CopyRows<Mover, Cells>{in, out, threads.end[2]});
}

/// Axis 1 has unit stride in the input, axis 2 in the output.
template <class Mover>
struct Transpose {
  using Value = typename Mover::Value;
  static constexpr int side = sizeof(Value) <= 4 ? 64 : 32;
  static constexpr int pitch = side + (sizeof(Value) < 4 ? 4 / sizeof(Value) : 1);
  static constexpr int rows_at_once = block_threads / side;
  Array in, out;
  Tiles<3> tiles;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const TeamMember<DeviceExec>& team) const {
    Value* turned = team_scratch<Value>(team, side * pitch);
    const Box3 tile = tiles[team.league_rank()];
    const auto ny = static_cast<int>(tile.extent(1));
    const auto nx = static_cast<int>(tile.extent(2));
    const int lane = team.team_rank() % side;
    const int first = team.team_rank() / side;
    const Index from = dot(tile.begin, in.stride) + lane + first * in.stride[2];
    const Index to = dot(tile.begin, out.stride) + lane + first * out.stride[1];
    Value values[side / rows_at_once]{};
    TESSELLA_UNROLL
    for (int row = 0; row < side; row += rows_at_once) {
      if (lane < ny && first + row < nx) values[row / rows_at_once] = Mover::load(in, from + row * in.stride[2]);
    }
    TESSELLA_UNROLL
    for (int row = 0; row < side; row += rows_at_once) turned[lane * pitch + first + row] = values[row / rows_at_once];
    team.team_barrier();
    TESSELLA_UNROLL
    for (int row = 0; row < side; row += rows_at_once) {
      if (lane < nx && first + row < ny)
        Mover::store(out, to + row * out.stride[1], turned[(first + row) * pitch + lane]);
    }
  }
};

template <class Mover>
void move_cells(const Space& space, const Array& in, const Array& out, int across, const Index3& tile) {
  if (across == 2) return copy_rows<Mover, 4>(space, in, out, tile);
  using Kernel = Transpose<Mover>;
  const Order order = across == 1 ? Order{} : Order{}.outer_swapped();
  const Tiles<3> tiles(order(out.box), {1, Kernel::side, Kernel::side});
  launch_teams("tessella::transpose", device_of(space), tiles.size(), block_threads,
               Index{sizeof(typename Mover::Value)} * Kernel::side * Kernel::pitch,
               Kernel{in.in_order(order), out.in_order(order), tiles});
}

/// The leading whole 16-byte packs of each row; empty unless all rows are aligned.
Array whole_packs(const Array& array) {
  const Index cells = 16 / size_of(array.type);
  Array packs = array;
  packs.box.end[2] =
      array.stride[2] == 1 && reinterpret_cast<std::uintptr_t>(array.data) % 16 == 0 ? array.box.end[2] / cells : 0;
  for (int axis = 0; axis < 2; ++axis) {
    if (array.box.end[axis] > 1 && array.stride[axis] % cells != 0) packs.box.end[2] = 0;
    packs.stride[axis] /= cells;
  }
  return packs;
}

/// What is left of each row after `packs` packs.
Array rest_after(const Array& array, Index packs) {
  return array.piece({{0, 0, packs * 16 / size_of(array.type)}, array.box.end}).moved_to({});
}

template <class T>
struct Fill {
  Array out;
  T value;
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const { *out.at<T>(cell) = value; }
};

using Bytes16 = Pack<std::uint32_t>;

}  // namespace

void copy_on_device(const Space& space, const Array& in, const Array& out, int across, const Index3& tile) {
  if (in.type != out.type || in.type == Type::int128) {
    return visit_carrier(exact_carrier(in.type),
                         [&]<class T>(T) { move_cells<Carried<T>>(space, in, out, across, tile); });
  }
  const Index packs = lesser(whole_packs(in).box.end[2], whole_packs(out).box.end[2]);
  if (packs > 0) copy_rows<Plain<Bytes16>, 1>(space, whole_packs(in), whole_packs(out), tile);
  visit_size(size_of(in.type), [&]<class T>(T) {
    move_cells<Plain<T>>(space, rest_after(in, packs), rest_after(out, packs), across, tile);
  });
}

void fill_on_device(const Space& space, const Array& out, std::uint64_t bits) {
  visit_size(size_of(out.type), [&]<class T>(T) {
    Pack<T> pack{};
    for (T& cell : pack.cells) std::memcpy(&cell, &bits, sizeof cell);
    const Array packs = whole_packs(out);
    const Array rest = rest_after(out, packs.box.end[2]);
    launch_threads("tessella::fill", device_of(space), packs.box, {}, Fill<Pack<T>>{packs, pack});
    launch_threads("tessella::fill", device_of(space), rest.box, {}, Fill<T>{rest, pack[0]});
  });
}

}  // namespace tessella::detail
