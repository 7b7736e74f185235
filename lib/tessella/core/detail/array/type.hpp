#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "tessella/core/detail/exec/macros.hpp"

// Cell types at run time, and the one conversion between them.
namespace tessella::detail {

__extension__ using Int128 = __int128;

/// No field has type int128: it holds the unsaturated sums of 64-bit integers.
enum class Type : std::uint8_t {
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float32,
  float64,
  int128
};

template <class T>
inline constexpr bool is_cell_type = std::is_arithmetic_v<T> && sizeof(T) <= 8 && !std::is_same_v<T, long double>;

template <class T>
TESSELLA_INLINE constexpr Type type_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return Type::boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? Type::float32 : Type::float64;
  } else if constexpr (sizeof(T) == 16) {
    return Type::int128;
  } else {
    constexpr int log_size = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return static_cast<Type>(1 + 2 * log_size + (std::is_signed_v<T> ? 0 : 1));
  }
}

TESSELLA_INLINE constexpr bool is_float(Type type) { return type == Type::float32 || type == Type::float64; }
TESSELLA_INLINE constexpr bool is_signed_integer(Type type) {
  return type == Type::int8 || type == Type::int16 || type == Type::int32 || type == Type::int64;
}
TESSELLA_INLINE constexpr int size_of(Type type) {
  if (type <= Type::uint8) return 1;
  if (type <= Type::uint16) return 2;
  if (type <= Type::uint32 || type == Type::float32) return 4;
  return type == Type::int128 ? 16 : 8;
}

/// The cheapest of float32, float64 and int128 that holds every value of `type`.
constexpr Type exact_carrier(Type type) {
  if (size_of(type) <= 2 || type == Type::float32) return Type::float32;
  return size_of(type) == 4 || type == Type::float64 ? Type::float64 : Type::int128;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a macro's name
// clang-format off
#define TESSELLA_EACH_TYPE(CASE)                                                                           \
  CASE(boolean, bool) CASE(int8, std::int8_t) CASE(uint8, std::uint8_t) CASE(int16, std::int16_t)          \
  CASE(uint16, std::uint16_t) CASE(int32, std::int32_t) CASE(uint32, std::uint32_t)                        \
  CASE(int64, std::int64_t) CASE(uint64, std::uint64_t) CASE(float32, float) CASE(float64, double)         \
  CASE(int128, Int128)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

/// Calls `visit` with a zero of the C++ type.
template <class Visit>
decltype(auto) visit_type(Type type, Visit&& visit) {
  switch (type) {
#define TESSELLA_CASE(name, T) \
  case Type::name: return visit(static_cast<T>(0));
    TESSELLA_EACH_TYPE(TESSELLA_CASE)
#undef TESSELLA_CASE
  }
  __builtin_unreachable();
}

template <class Visit>
decltype(auto) visit_real(Type type, Visit&& visit) {
  return type == Type::float32 ? visit(0.0F) : visit(0.0);
}

template <class Visit>
decltype(auto) visit_carrier(Type type, Visit&& visit) {
  return type == Type::int128 ? visit(Int128{}) : visit_real(type, visit);
}

/// Calls `visit` with a zero of the unsigned integer of that size.
template <class Visit>
decltype(auto) visit_size(int bytes, Visit&& visit) {
  if (bytes == 1) return visit(std::uint8_t{});
  if (bytes == 2) return visit(std::uint16_t{});
  return bytes == 4 ? visit(std::uint32_t{}) : visit(std::uint64_t{});
}

template <class T>
inline constexpr T highest = std::is_floating_point_v<T> ? std::numeric_limits<T>::infinity()
                                                         : std::numeric_limits<T>::max();
template <class T>
inline constexpr T lowest = std::is_floating_point_v<T> ? static_cast<T>(-highest<T>) : std::numeric_limits<T>::min();
// Far beyond any sum, and far enough from overflow that heights can be added to it.
template <>
inline constexpr Int128 highest<Int128> = Int128{1} << 120;
template <>
inline constexpr Int128 lowest<Int128> = -highest<Int128>;
template <class T>
inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

template <class T>
TESSELLA_INLINE constexpr bool is_nan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression): std::isnan is not for integers or every device
}

/// Rounds to nearest, ties to even, and saturates. NaN becomes 0 in an integer; any non-zero value becomes true.
template <class To, class From>
TESSELLA_INLINE To convert(From value) {
  if constexpr (std::is_same_v<To, bool>) {
    return value != From{};
  } else if constexpr (std::is_floating_point_v<To> || std::is_same_v<To, From> || std::is_same_v<From, bool>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_floating_point_v<From>) {
    constexpr auto low = static_cast<From>(lowest<To>);
    constexpr auto high = static_cast<From>(highest<To>);
    const From whole = std::rint(is_nan(value) ? From{} : value);
    if constexpr (sizeof(To) < sizeof(From) && sizeof(To) < 4) {
      const From raised = whole < low ? low : whole;  // selects, so that loops over it vectorise
      return static_cast<To>(static_cast<int>(raised > high ? high : raised));
    } else {
      if (whole >= high) return highest<To>;
      return whole <= low ? lowest<To> : static_cast<To>(whole);
    }
  } else {
    const auto wide = static_cast<Int128>(value);  // NOLINT(bugprone-signed-char-misuse): a number, not a character
    if (wide >= static_cast<Int128>(highest<To>)) return highest<To>;
    return wide <= static_cast<Int128>(lowest<To>) ? lowest<To> : static_cast<To>(wide);
  }
}

/// Reads a cell whose type is known only at run time. `T` holds that type's values, or is floating-point.
template <class T>
TESSELLA_INLINE T load_as(const void* data, Type type, std::int64_t offset) {
  switch (type) {
#define TESSELLA_CASE(name, From)                                                     \
  case Type::name:                                                                    \
    if constexpr ((sizeof(From) == 16 && sizeof(T) != 16) ||                          \
                  (std::is_floating_point_v<From> && !std::is_floating_point_v<T>)) { \
      break;                                                                          \
    } else {                                                                          \
      return static_cast<T>(static_cast<const From*>(data)[offset]);                  \
    }
    TESSELLA_EACH_TYPE(TESSELLA_CASE)  // NOLINT(bugprone-signed-char-misuse,bugprone-branch-clone)
#undef TESSELLA_CASE
  }
  return T{};
}

template <class T>
TESSELLA_INLINE void store_as(void* data, Type type, std::int64_t offset, T value) {
  switch (type) {
#define TESSELLA_CASE(name, To)                                               \
  case Type::name:                                                            \
    if constexpr (sizeof(To) != 16 || sizeof(T) == 16)                        \
      static_cast<std::add_pointer_t<To>>(data)[offset] = convert<To>(value); \
    break;
    TESSELLA_EACH_TYPE(TESSELLA_CASE)  // NOLINT(bugprone-branch-clone)
#undef TESSELLA_CASE
  }
}

/// The name that problem files use.
std::string type_name(Type type);
std::optional<Type> type_named(std::string_view name);
/// The value that a cell of `type` holds once `value` is stored in it.
long double stored_value(Type type, long double value);
std::string whole_text(Int128 value);

}  // namespace tessella::detail
