#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/core/detail/simd/vector_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tessella/arrays/detail/copy/transpose.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tessella::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Transposes a square of 16-byte rows in registers.
template <class T>
HWY_INLINE void turn_square(const T* from, Index from_pitch, T* to, Index to_pitch) {
  constexpr int side = 16 / sizeof(T);
#if HWY_TARGET == HWY_SCALAR
  for (int i = 0; i < side * side; ++i)
    std::memcpy(to + i % side * to_pitch + i / side, from + i / side * from_pitch + i % side, sizeof(T));
#else
  const hn::FixedTag<T, side> d;
  decltype(hn::Zero(d)) rows[side];
  decltype(hn::Zero(d)) next[side];
  TESSELLA_UNROLL
  for (int i = 0; i < side; ++i) rows[i] = hn::LoadU(d, from + i * from_pitch);
  TESSELLA_UNROLL
  for (int round = 0; (1 << round) < side; ++round) {
    TESSELLA_UNROLL
    for (int i = 0; i < side / 2; ++i) {
      next[2 * i] = hn::InterleaveLower(d, rows[i], rows[i + side / 2]);
      next[2 * i + 1] = hn::InterleaveUpper(d, rows[i], rows[i + side / 2]);
    }
    TESSELLA_UNROLL
    for (int i = 0; i < side; ++i) rows[i] = next[i];
  }
  TESSELLA_UNROLL
  for (int i = 0; i < side; ++i) hn::StoreU(rows[i], d, to + i * to_pitch);
#endif
}

template <class T>
void turn_cells(const T* from, Index from_pitch, T* to, Index to_pitch, Index rows, Index columns) {
  constexpr Index side = 16 / sizeof(T);
  constexpr Index ahead = std::max<Index>(side, 8);
  for (Index row = 0; row < rows; row += side) {
    const Index last = std::min(row + side, rows);
    for (Index next = row + ahead; next < std::min(last + ahead, rows); ++next) {
      prefetch_bytes(from + next * from_pitch, columns * Index{sizeof(T)});
    }
    Index column = 0;
    for (; last == row + side && column + side <= columns; column += side) {
      turn_square(from + row * from_pitch + column, from_pitch, to + column * to_pitch + row, to_pitch);
    }
    for (; column < columns; ++column) {
      for (Index r = row; r < last; ++r)
        std::memcpy(to + column * to_pitch + r, from + r * from_pitch + column, sizeof(T));
    }
  }
}

void turn_block(int size, const void* from, Index from_pitch, void* to, Index to_pitch, Index rows, Index columns) {
  visit_size(size, [&]<class T>(T) {
    turn_cells(static_cast<const T*>(from), from_pitch, static_cast<T*>(to), to_pitch, rows, columns);
  });
}

}  // namespace tessella::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "tessella/core/tiles.hpp"

namespace tessella::detail {

HWY_EXPORT(turn_block);

void transpose_on_host(const Space& space, const Array& in, const Array& out, int across, const Index3& tile) {
  // Blocks go through a buffer on the stack, so that both arrays are touched in long runs whatever their strides.
  constexpr Index longest_run = 1024;
  constexpr Index buffer_bytes = 256 * (512 + 64);
  const int size = size_of(in.type);
  Index3 block{1, 1, 512 / size};
  block[across] = std::min<Index>(256, longest_run / size);
  if (tile[2] > 0) {
    block[2] = std::min(tile[2], longest_run / size);
    block[across] = tile[across];
  }
  const Index pitch = round_up(block[2] * size, 128) + 64;  // an odd number of cache lines
  block[across] = std::min(block[across], buffer_bytes / pitch);
  const bool streams = in.type == out.type && worth_streaming(out.bytes());

  Index3 worker_tile = block;
  worker_tile[2] = tile[2] > 0 ? tile[2] : 8 * block[2];
  space.for_tiles("tessella::transpose", out.box, worker_tile, [&](const Box3& part, int) {
    alignas(64) std::byte buffer[buffer_bytes];
    for (const Box3 cells : Tiles<3>(part, block)) {
      const Index count = cells.extent(2);
      HWY_DYNAMIC_DISPATCH(turn_block)
      (size, in.address(cells.begin), in.stride[2], buffer, pitch / size, count, cells.extent(across));
      if (in.type == out.type && count * size < 64) {
        copy_short_rows(buffer, pitch, out.address(cells.begin), out.stride[across] * size, count * size,
                        cells.extent(across));
        continue;
      }
      Index3 row = cells.begin;
      for (const std::byte* turned = buffer; row[across] < cells.end[across]; ++row[across], turned += pitch) {
        if (streams) {
          stream_bytes(out.address(row), turned, count * size);
        } else {
          convert_row(turned, in.type, 1, out.address(row), out.type, 1, count);
        }
      }
    }
    if (streams) finish_streaming();
  });
}

}  // namespace tessella::detail
#endif
