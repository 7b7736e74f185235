#include "tessella/arrays/detail/copy.hpp"
#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/policy.hpp"

namespace tessella::detail {
namespace {

struct SmallCopy {
  const void* from;
  void* to;
  Index3 from_stride, to_stride;
  unsigned rows, columns, cells;
  int cell_bytes;

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void move(unsigned number) const {
    const unsigned row = number / columns;
    const Index3 cell{row / rows, row % rows, number % columns};
    static_cast<T*>(to)[dot(cell, to_stride)] = static_cast<const T*>(from)[dot(cell, from_stride)];
  }
};

/// Each copy has whole blocks of threads, with a thread for each cell.
struct SmallCopies {
  SmallCopy copies[most_small_copies];
  unsigned first_threads[most_small_copies + 1];

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const auto own = static_cast<unsigned>(thread[2]);
    int number = 0;
    while (own >= first_threads[number + 1]) ++number;
    const SmallCopy copy = copies[number];
    const unsigned cell = own - first_threads[number];
    if (cell >= copy.cells) return;
    if (copy.cell_bytes == 1) copy.move<std::uint8_t>(cell);
    if (copy.cell_bytes == 2) copy.move<std::uint16_t>(cell);
    if (copy.cell_bytes == 4) copy.move<std::uint32_t>(cell);
    if (copy.cell_bytes == 8) copy.move<std::uint64_t>(cell);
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
                        narrow(to.box.end[1]),
                        narrow(to.box.end[2]),
                        narrow(to.box.size()),
                        size_of(to.type)};
    kernel.first_threads[i + 1] = kernel.first_threads[i] + narrow(round_up(to.box.size(), block_threads));
  }
  launch_threads("tessella::copy_boxes", device_of(space), {{}, {1, 1, kernel.first_threads[copies.size()]}},
                 {1, 1, block_threads}, kernel);
}

}  // namespace tessella::detail
