#pragma once

#include <vector>

#include "tessella/core/detail/exec/portable.hpp"
#include "tessella/core/detail/gpu/packs.hpp"
#include "tessella/regions/detail/block.hpp"

// A lambda that GCC does not inline makes its captures escape, and then every store forces them to be loaded again.
#define TESSELLA_INLINE_LAMBDA __attribute__((always_inline))

// What the region kernels share.
namespace tessella::detail {

/// A list in any space; or a packed array, by its cells' places.
template <class T>
using Line = Kokkos::View<T*, Kokkos::LayoutRight, Kokkos::AnonymousSpace, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

template <class T>
Line<T> line_of(const Array& packed) {
  return Line<T>(static_cast<T*>(packed.data), packed.box.size());
}

template <class T>
Array array_of(const Line<T>& line) {
  return packed_array(line.data(), type_of<T>(), 1, {{}, {1, 1, static_cast<Index>(line.size())}});
}

/// The bits of a packed array's cells, so that one kernel serves all types.
struct CellBits {
  void* cells = nullptr;
  int size = 1;

  CellBits() = default;
  explicit CellBits(const Array& packed) : cells(packed.data), size(size_of(packed.type)) {}

  /// Calls `visit` with a pointer to unsigned cells of the right size.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION auto with_cells(const Visit& visit) const {
    if (size == 4) return visit(static_cast<std::uint32_t*>(cells));
    if (size == 1) return visit(static_cast<std::uint8_t*>(cells));
    return size == 2 ? visit(static_cast<std::uint16_t*>(cells)) : visit(static_cast<std::uint64_t*>(cells));
  }
  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t operator()(Index place) const {
    return with_cells([&](const auto* all) { return std::uint64_t{all[place]}; });
  }
  KOKKOS_FORCEINLINE_FUNCTION void store(Index place, std::uint64_t bits) const {
    with_cells([&](auto* all) { all[place] = static_cast<std::remove_pointer_t<decltype(all)>>(bits); });
  }
};

#ifdef __CUDA_ARCH__
inline constexpr bool is_host_code = false;
#else
inline constexpr bool is_host_code = true;
#endif

inline constexpr int word_bits = 32;
using Word32 = std::uint32_t;

/// Bit i is `test(i)`, for the first `count` of them.
template <class Test>
KOKKOS_FORCEINLINE_FUNCTION Word32 word_of(Index count, const Test& test) {
  Word32 bits = 0;
  if (count >= word_bits) {  // a fixed count unrolls on a GPU, and vectorises on a CPU
    for (int i = 0; i < word_bits; ++i) bits |= Word32{test(i)} << i;
  } else {
    for (int i = 0; i < count; ++i) bits |= Word32{test(i)} << i;
  }
  return bits;
}

template <class Work>
void for_block(const char* label, const Space& space, const Box3& box, const Work& work) {
  for_cells_vectorised(label, space, box, Index{1} << 14, work);
}

template <class Work>
struct OnNumber {
  Work work;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& at) const { work(at[2]); }
};

/// Calls `work(number)` for the numbers below `count`.
template <class Work>
void for_numbers(const char* label, const Space& space, Index count, const Work& work) {
  for_block(label, space, {{}, {1, 1, count}}, OnNumber<Work>{work});
}

template <class T>
std::vector<T> downloaded(const Space& space, const T* items, Index count) {
  std::vector<T> copy(count);
  space.download(copy.data(), items, copy.size() * sizeof(T));
  return copy;
}

}  // namespace tessella::detail
