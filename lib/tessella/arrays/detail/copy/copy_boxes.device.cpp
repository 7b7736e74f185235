#include <bit>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"

namespace tessella::detail {
namespace {

/// A thread has several loads under way, since each may take a page of memory of its own.
constexpr int thread_cells = 8;
constexpr unsigned block_cells = thread_cells * block_threads;

/// Division of numbers below 2^31 by a product and a shift: Granlund and Montgomery, "Division by invariant integers
/// using multiplication" (1994).
struct Divisor {
  unsigned value, factor, shift;

  static Divisor of(Index number) {
    const auto value = static_cast<unsigned>(number);
    const unsigned shift = 31 + std::bit_width(value - 1);
    return {value, static_cast<unsigned>(ceil_div(Index{1} << shift, number)), shift};
  }
  KOKKOS_FORCEINLINE_FUNCTION unsigned into(unsigned number) const {
    return static_cast<unsigned>(std::uint64_t{number} * factor >> shift);
  }
};

struct SmallCopy {
  const void* from;
  void* to;
  Index3 from_stride, to_stride;
  Divisor rows, columns;
  unsigned cells;
  int cell_bytes;

  KOKKOS_FORCEINLINE_FUNCTION Index3 cell(unsigned number) const {
    const unsigned row = columns.into(number);
    const unsigned plane = rows.into(row);
    return {plane, row - plane * rows.value, number - row * columns.value};
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void move(unsigned first) const {
    T values[thread_cells];
    TESSELLA_UNROLL
    for (int i = 0; i < thread_cells; ++i)
      values[i] = static_cast<const T*>(from)[dot(cell(lesser(first + i * block_threads, cells - 1)), from_stride)];
    TESSELLA_UNROLL
    for (int i = 0; i < thread_cells; ++i) {
      const unsigned number = first + i * block_threads;
      if (number < cells) static_cast<T*>(to)[dot(cell(number), to_stride)] = values[i];
    }
  }
};

/// Each copy has whole blocks of threads.
struct SmallCopies {
  SmallCopy copies[most_small_copies];
  unsigned first_blocks[most_small_copies + 1];

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const unsigned block = static_cast<unsigned>(thread[2]) / block_threads;
    int number = 0;
    while (block >= first_blocks[number + 1]) ++number;
    const SmallCopy copy = copies[number];
    const unsigned first =
        (block - first_blocks[number]) * block_cells + static_cast<unsigned>(thread[2]) % block_threads;
    if (copy.cell_bytes == 1) copy.move<std::uint8_t>(first);
    if (copy.cell_bytes == 2) copy.move<std::uint16_t>(first);
    if (copy.cell_bytes == 4) copy.move<std::uint32_t>(first);
    if (copy.cell_bytes == 8) copy.move<std::uint64_t>(first);
  }
};

}  // namespace

void copy_small_boxes_on_device(const Space& space, std::span<const BoxCopy> copies) {
  const auto narrow = [](Index count) { return static_cast<unsigned>(count); };
  SmallCopies kernel{};
  for (std::size_t i = 0; i < copies.size(); ++i) {
    const auto& [from, to] = copies[i];
    kernel.copies[i] = {from.data,
                        to.data,
                        from.stride,
                        to.stride,
                        Divisor::of(to.box.end[1]),
                        Divisor::of(to.box.end[2]),
                        narrow(to.box.size()),
                        size_of(to.type)};
    kernel.first_blocks[i + 1] = kernel.first_blocks[i] + narrow(ceil_div(to.box.size(), block_cells));
  }
  const Index threads = Index{kernel.first_blocks[copies.size()]} * block_threads;
  launch_threads("tessella::copy_boxes", device_of(space), {{}, {1, 1, threads}}, {1, 1, block_threads}, kernel);
}

}  // namespace tessella::detail
