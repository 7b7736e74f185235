#pragma once

#include <cstdint>
#include <type_traits>

#include "tessella/core/box.hpp"

// The GPU instructions that kernels use by name, each with a portable form of the same meaning.
namespace tessella::detail {

/// Cells that one instruction loads or stores.
template <class T, int Count = 16 / sizeof(T)>
struct alignas(sizeof(T) * Count) Pack {
  T cells[Count];

  TESSELLA_INLINE T& operator[](int i) { return cells[i]; }
  TESSELLA_INLINE const T& operator[](int i) const { return cells[i]; }
};

/// Whether `condition` holds for some thread of the warp, all of whose threads call this. Only speed may depend on it.
TESSELLA_INLINE bool any_in_warp(bool condition) {
#ifdef __CUDA_ARCH__
  return __any_sync(~0U, condition) != 0;
#else
  return condition;
#endif
}

/// The sum over a warp of 32 threads, all of which call this.
TESSELLA_INLINE int sum_in_warp(int number) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  number = __reduce_add_sync(~0U, number);
#elif defined(__CUDA_ARCH__)
  for (int distance = 16; distance > 0; distance /= 2) number += __shfl_xor_sync(~0U, number, distance);
#endif
  return number;
}

/// A bit for each thread of a warp, all of which call this.
TESSELLA_INLINE std::uint32_t votes_in_warp(bool vote) {
#ifdef __CUDA_ARCH__
  return __ballot_sync(~0U, vote);
#else
  return vote ? 1 : 0;
#endif
}

/// The least over a warp, all of whose threads call this.
TESSELLA_INLINE float least_in_warp(float number) {
#ifdef __CUDA_ARCH__
  for (int distance = 16; distance > 0; distance /= 2) number = fminf(number, __shfl_xor_sync(~0U, number, distance));
#endif
  return number;
}

/// What the thread before or after this one in its warp gives. All of the warp call this, and its ends get their own.
template <class Word>
TESSELLA_INLINE Word from_thread_before(Word word) {
#ifdef __CUDA_ARCH__
  word = __shfl_up_sync(~0U, word, 1);
#endif
  return word;
}
template <class Word>
TESSELLA_INLINE Word from_thread_after(Word word) {
#ifdef __CUDA_ARCH__
  word = __shfl_down_sync(~0U, word, 1);
#endif
  return word;
}

template <class Word>
TESSELLA_INLINE int count_ones(Word word) {
#ifdef __CUDA_ARCH__
  return sizeof word == 8 ? __popcll(word) : __popc(word);
#else
  return __builtin_popcountll(word);
#endif
}

/// The place of the lowest set bit.
template <class Word>
TESSELLA_INLINE int lowest_bit(Word bits) {
#ifdef __CUDA_ARCH__
  return (sizeof bits == 8 ? __ffsll(static_cast<long long>(bits)) : __ffs(static_cast<int>(bits))) - 1;
#else
  return __builtin_ctzll(bits);
#endif
}

/// Starts to bring memory into the first-level cache.
TESSELLA_INLINE void prefetch_on_device([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L1 [%0];" : : "l"(address));
#endif
}

/// The greatest of three numbers, of which the first is not negative. Such floats order as integers do, and for those
/// there is one instruction.
template <class T>
TESSELLA_INLINE T greatest_from_positive(T a, T b, T c) {
#if defined(__CUDA_ARCH__) && __CUDACC_VER_MAJOR__ >= 12
  if constexpr (std::is_same_v<T, float>)
    return __int_as_float(__vimax3_s32(__float_as_int(a), __float_as_int(b), __float_as_int(c)));
#endif
  return greater(a, greater(b, c));
}

/// Loads memory that the running kernel does not write.
template <class T>
TESSELLA_INLINE T load_constant(const T* address) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8)
    return __ldg(address);
  else
#endif
    return *address;
}

/// Loads an aligned pack that the running kernel does not write. Left to itself, nvcc splits such loads into cells.
template <int Count, class T>
TESSELLA_INLINE Pack<T, Count> load_pack(const T* first) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) * Count == 16 || sizeof(T) * Count == 8) {
    const auto bits = __ldg(reinterpret_cast<const std::conditional_t<sizeof(T) * Count == 16, uint4, uint2>*>(first));
    Pack<T, Count> pack;
    memcpy(&pack, &bits, sizeof pack);
    return pack;
  } else
#endif
    return *reinterpret_cast<const Pack<T, Count>*>(first);
}

template <class T, int Count>
TESSELLA_INLINE void store_pack(void* first, const Pack<T, Count>& pack) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof pack == 16) {
    uint4 bits;
    memcpy(&bits, &pack, sizeof pack);
    __stwb(static_cast<uint4*>(first), bits);
  } else
#endif
    *static_cast<Pack<T, Count>*>(first) = pack;
}

/// Starts to copy a cell to a team's fast memory without holding a register for it.
TESSELLA_INLINE void copy_to_scratch(float* to, const float* from) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;"
               :
               : "r"(static_cast<unsigned>(__cvta_generic_to_shared(to))), "l"(from)
               : "memory");
#else
  *to = *from;
#endif
}

/// Waits for this thread's copies.
TESSELLA_INLINE void finish_copies_to_scratch() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" : : : "memory");
#endif
}

template <class Half, class Combine>
TESSELLA_INLINE std::uint32_t on_halves(std::uint32_t a, std::uint32_t b, Combine combine) {
  const auto low = static_cast<std::uint16_t>(combine(static_cast<Half>(a), static_cast<Half>(b)));
  const auto high = static_cast<std::uint16_t>(combine(static_cast<Half>(a >> 16), static_cast<Half>(b >> 16)));
  return low | std::uint32_t{high} << 16;
}

#ifdef __CUDA_ARCH__
#define TESSELLA_ON_HALVES(name, intrinsic, Half, portable) \
  TESSELLA_INLINE std::uint32_t name(std::uint32_t a, std::uint32_t b) { return intrinsic(a, b); }
#else
#define TESSELLA_ON_HALVES(name, intrinsic, Half, portable)                      \
  TESSELLA_INLINE std::uint32_t name(std::uint32_t a, std::uint32_t b) {         \
    return on_halves<Half>(a, b, [](Half p, Half q) { return portable(p, q); }); \
  }
#endif
TESSELLA_ON_HALVES(max_int16s, __vmaxs2, std::int16_t, greater)
TESSELLA_ON_HALVES(min_int16s, __vmins2, std::int16_t, lesser)
TESSELLA_ON_HALVES(max_uint16s, __vmaxu2, std::uint16_t, greater)
TESSELLA_ON_HALVES(min_uint16s, __vminu2, std::uint16_t, lesser)
#undef TESSELLA_ON_HALVES

TESSELLA_INLINE std::uint32_t max3_uint16s(std::uint32_t a, std::uint32_t b, std::uint32_t c) {
#if defined(__CUDA_ARCH__) && __CUDACC_VER_MAJOR__ >= 12
  return __vimax3_u16x2(a, b, c);
#else
  return max_uint16s(a, max_uint16s(b, c));
#endif
}

/// max(a + b, c) on two int16 cells. The sum wraps.
TESSELLA_INLINE std::uint32_t add_max_int16s(std::uint32_t a, std::uint32_t b, std::uint32_t c) {
#if defined(__CUDA_ARCH__) && __CUDACC_VER_MAJOR__ >= 12
  return __viaddmax_s16x2(a, b, c);
#else
  return max_int16s(((a & 0xffff0000U) + (b & 0xffff0000U)) | ((a + b) & 0xffffU), c);
#endif
}

}  // namespace tessella::detail
