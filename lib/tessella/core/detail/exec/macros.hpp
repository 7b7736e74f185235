#pragma once

// Kokkos's own annotations need its headers, which the files built by the host compiler do not include.
#if defined(__CUDACC__) || defined(__HIPCC__)
#define TESSELLA_FUNCTION __host__ __device__
#else
#define TESSELLA_FUNCTION
#endif
#define TESSELLA_INLINE TESSELLA_FUNCTION inline __attribute__((always_inline))

#if defined(__CUDA_ARCH__) || defined(__clang__)
#define TESSELLA_UNROLL _Pragma("unroll")
#define TESSELLA_UNROLL_BY_4 _Pragma("unroll 4")
#elif defined(__CUDACC__)
#define TESSELLA_UNROLL
#define TESSELLA_UNROLL_BY_4
#else
#define TESSELLA_UNROLL _Pragma("GCC unroll 32")
#define TESSELLA_UNROLL_BY_4 _Pragma("GCC unroll 4")
#endif

#ifdef __CUDA_ARCH__
#define TESSELLA_NO_UNROLL _Pragma("unroll 1")
#else
#define TESSELLA_NO_UNROLL
#endif

// A user's kernel is compiled with the user's flags, which mostly name no processor.
#if defined(__x86_64__) && !defined(__AVX2__) && !defined(__CUDA_ARCH__)
#define TESSELLA_ALSO_FOR_AVX2
#endif

// Stands before a loop whose iterations do not depend on each other.
#if defined(__CUDA_ARCH__) || defined(__clang__)
#define TESSELLA_INDEPENDENT
#else
#define TESSELLA_INDEPENDENT _Pragma("GCC ivdep")
#endif
