#pragma once

#include <cmath>
#include <cstdint>

#include "tessella/core/detail/array/type.hpp"

// The operations of formulas, each defined once for every evaluator.
namespace tessella::detail {

// OP(name, function name in formulas, operands, is a condition, its value for the operands a, b and c of type T)
// clang-format off
#define TESSELLA_ARITHMETIC_OPS(OP)                                 \
  OP(add, "", 2, false, a + b)                                      \
  OP(subtract, "", 2, false, a - b)                                 \
  OP(multiply, "", 2, false, a * b)                                 \
  OP(divide, "", 2, false, a / b)                                   \
  OP(negate, "", 1, false, -a)                                      \
  OP(less, "", 2, true, a < b ? T(1) : T(0))                        \
  OP(less_equal, "", 2, true, a <= b ? T(1) : T(0))                 \
  OP(equal, "", 2, true, a == b ? T(1) : T(0))                      \
  OP(unequal, "", 2, true, a != b ? T(1) : T(0))                    \
  OP(both, "", 2, true, (a != 0) & (b != 0) ? T(1) : T(0))          \
  OP(either, "", 2, true, (a != 0) | (b != 0) ? T(1) : T(0))        \
  OP(invert, "", 1, true, a == 0 ? T(1) : T(0))                     \
  OP(where, "where", 3, false, a != 0 ? b : c)                      \
  OP(minimum, "min", 2, false, (a < b) | (a != a) ? a : b)          \
  OP(maximum, "max", 2, false, (a > b) | (a != a) ? a : b)          \
  OP(nan_test, "isnan", 1, true, a != a ? T(1) : T(0))              \
  OP(sign, "sign", 1, false, a > 0 ? T(1) : (a < 0 ? T(-1) : a + T(0))) \
  OP(abs, "abs", 1, false, fabs(a))                                 \
  OP(sqrt, "sqrt", 1, false, sqrt(a))                               \
  OP(floor, "floor", 1, false, floor(a))                            \
  OP(ceil, "ceil", 1, false, ceil(a))                               \
  OP(round, "round", 1, false, rint(a))
#define TESSELLA_LIBRARY_OPS(OP)                                    \
  OP(modulo, "", 2, false, fmod(a, b) != 0 && (a < 0) != (b < 0) ? fmod(a, b) + b : fmod(a, b)) \
  OP(power, "", 2, false, pow(a, b))                                \
  OP(hypot, "hypot", 2, false, hypot(a, b))                         \
  OP(erf, "erf", 1, false, erf(a))                                  \
  OP(exp, "exp", 1, false, exp(a))                                  \
  OP(log, "log", 1, false, log(a))                                  \
  OP(log10, "log10", 1, false, log10(a))                            \
  OP(sin, "sin", 1, false, sin(a))                                  \
  OP(cos, "cos", 1, false, cos(a))                                  \
  OP(tan, "tan", 1, false, tan(a))                                  \
  OP(asin, "asin", 1, false, asin(a))                               \
  OP(acos, "acos", 1, false, acos(a))                               \
  OP(atan, "atan", 1, false, atan(a))                               \
  OP(atan2, "atan2", 2, false, atan2(a, b))                         \
  OP(sinh, "sinh", 1, false, sinh(a))                               \
  OP(cosh, "cosh", 1, false, cosh(a))                               \
  OP(tanh, "tanh", 1, false, tanh(a))                               \
  OP(asinh, "asinh", 1, false, asinh(a))                            \
  OP(acosh, "acosh", 1, false, acosh(a))                            \
  OP(atanh, "atanh", 1, false, atanh(a))
#define TESSELLA_OPS(OP) TESSELLA_ARITHMETIC_OPS(OP) TESSELLA_LIBRARY_OPS(OP)
// clang-format on

enum class Op : std::uint8_t {
#define TESSELLA_OP(name, ...) name,
  TESSELLA_OPS(TESSELLA_OP)
#undef TESSELLA_OP
  // What follows is not a function of its operands alone.
  constant,
  scalar,  ///< a result or a loop variable
  read,
  index,   ///< the cell's index on one axis
  random,  ///< of a seed
  narrow,  ///< float64 to float32
  sum,     ///< a WeightedSum
  // Only a graph has these.
  moved,  ///< its operand, which is a Nest's value in another cell
  held,   ///< its operand, which no sum around it takes apart
  ghost,  ///< a read; or as its second operand, the same with the values of faces that vary
  source  ///< its first operand, which is 0 but at the two indices on one axis that the others give
};

struct OpInfo {
  const char* function;
  int operands;
  bool condition;
  const char* source;
};

inline constexpr OpInfo op_infos[] = {
#define TESSELLA_OP(name, function, operands, condition, value) {function, operands, condition, #value},
    TESSELLA_OPS(TESSELLA_OP)
#undef TESSELLA_OP
};

TESSELLA_INLINE constexpr bool is_pure(Op op) { return op < Op::constant; }
/// Whether its last bits depend on the maths library.
constexpr bool is_approximated(Op op) { return op >= Op::power && is_pure(op); }
/// Roughly, in additions.
constexpr int cost_of(Op op) {
  if (op == Op::modulo || is_approximated(op)) return 30;
  return op == Op::divide || op == Op::sqrt ? 4 : 1;
}
inline const OpInfo& info_of(Op op) { return op_infos[static_cast<int>(op)]; }

/// For a pure operation.
template <class T>
TESSELLA_INLINE T apply_op(Op op, T a, T b, T c) {
  using std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atan2, std::atanh, std::ceil, std::cos, std::cosh;
  using std::erf, std::hypot, std::sqrt, std::tan, std::tanh;
  using std::exp, std::fabs, std::floor, std::fmod, std::log, std::log10, std::pow, std::rint, std::sin, std::sinh;
  switch (op) {
#define TESSELLA_OP(name, function, operands, condition, value) \
  case Op::name: return (value);
    TESSELLA_OPS(TESSELLA_OP)  // NOLINT(misc-redundant-expression): a != a finds NaN
#undef TESSELLA_OP
    default: return T{};
  }
}

/// Defines `random_cell(seed, n)`: the top 24 bits of SplitMix64's output n, started from its first output for the
/// seed. A macro, so that generated kernels can quote it.
#define TESSELLA_RANDOM_FUNCTIONS(QUALIFIER)                                                         \
  QUALIFIER unsigned long long split_mix(unsigned long long state, long long n) {                    \
    unsigned long long z = state + (static_cast<unsigned long long>(n) + 1) * 0x9e3779b97f4a7c15ULL; \
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;                                                     \
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;                                                     \
    return z ^ (z >> 31);                                                                            \
  }                                                                                                  \
  QUALIFIER double random_cell(double seed, long long n) {                                           \
    const long long whole = seed > -9e18 && seed < 9e18 ? static_cast<long long>(seed) : 0;          \
    return static_cast<int>(split_mix(split_mix(whole, 0), n) >> 40) / 16777216.0;                   \
  }
TESSELLA_RANDOM_FUNCTIONS(TESSELLA_INLINE)

}  // namespace tessella::detail
