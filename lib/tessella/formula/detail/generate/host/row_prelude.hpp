#pragma once

namespace tessella::detail {

/// What a host kernel's source begins with, after it has defined `lanes`. It includes no header, as those would take
/// longer to compile than the kernel. Its vectors are those of GCC and Clang, on x86-64.
inline constexpr const char* row_prelude = R"source(
#define INLINE inline __attribute__((always_inline))
typedef long long I;
template <class T> struct VectorOf { typedef T type __attribute__((vector_size(lanes * sizeof(T)))); };
template <class T> using Vector = typename VectorOf<T>::type;
typedef Vector<float> Floats;
typedef Vector<double> Doubles;

template <class To, class From> INLINE To as(From v) { return __builtin_convertvector(v, To); }
template <class V, class T> INLINE V all(T value) { return value - V{}; }
template <class T> INLINE Vector<T> load(const T* p) { Vector<T> v; __builtin_memcpy(&v, p, sizeof v); return v; }
#define WIDENING_LOAD(T, instruction) INLINE Vector<int> load(const T* p) { \
  Vector<int> v; asm(instruction " %1, %0" : "=v"(v) : "m"(*(const T(*)[lanes])p)); return v; }
WIDENING_LOAD(unsigned char, "vpmovzxbd") WIDENING_LOAD(signed char, "vpmovsxbd")
WIDENING_LOAD(unsigned short, "vpmovzxwd") WIDENING_LOAD(short, "vpmovsxwd")
template <class T> INLINE void store(T* p, Vector<T> v, bool streams) {
  if (streams) asm("vmovntps %1, %0" : "=m"(*(Vector<T>*)p) : "v"(v));
  else __builtin_memcpy(p, &v, sizeof v);
}

#ifdef __clang__
template <int... Lane, class V> INLINE V pick(V a, V b) { return __builtin_shufflevector(a, b, Lane...); }
#define FACTOR "v"
#else
template <int... Lane, class V> INLINE V pick(V a, V b) { return __builtin_shuffle(a, b, decltype(a < b){Lane...}); }
#define FACTOR "vm"
#endif
template <class V> INLINE V fma(V a, V b, V c) {
  if constexpr (sizeof c[0] == 4) asm("vfmadd231ps %2, %1, %0" : "+v"(c) : "v"(a), FACTOR(b));
  else asm("vfmadd231pd %2, %1, %0" : "+v"(c) : "v"(a), FACTOR(b));
  return c;
}
template <class V> INLINE bool has_nan(V v) {
  auto nans = v != v;
  for (int lane = 1; lane < lanes; ++lane) nans[0] |= nans[lane];
  return nans[0];
}

#define UNARY(name) INLINE float name(float a) { return __builtin_##name##f(a); } \
  INLINE double name(double a) { return __builtin_##name(a); }
#define BINARY(name) INLINE float name(float a, float b) { return __builtin_##name##f(a, b); } \
  INLINE double name(double a, double b) { return __builtin_##name(a, b); }
UNARY(fabs) UNARY(sqrt) UNARY(floor) UNARY(ceil) UNARY(rint) UNARY(exp) UNARY(log) UNARY(log10) UNARY(sin) UNARY(cos)
UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan) UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
UNARY(erf) BINARY(fmod) BINARY(pow) BINARY(atan2) BINARY(hypot)
)source";

}  // namespace tessella::detail
