#include "tessella/core/detail/array/type.hpp"

#include <array>

namespace tessella::detail {
namespace {

constexpr std::array names{"bool",   "int8",  "uint8",  "int16",   "uint16",  "int32",
                           "uint32", "int64", "uint64", "float32", "float64", "int128"};

}  // namespace

std::string type_name(Type type) { return names[static_cast<std::size_t>(type)]; }

std::optional<Type> type_named(std::string_view name) {
  for (std::size_t i = 0; i < static_cast<std::size_t>(Type::int128); ++i) {
    if (name == names[i]) return static_cast<Type>(i);
  }
  return std::nullopt;
}

long double stored_value(Type type, long double value) {
  return visit_type(type, [value](auto zero) { return static_cast<long double>(convert<decltype(zero)>(value)); });
}

std::string whole_text(Int128 value) {
  if (value < 0) return "-" + whole_text(-value);
  const auto last = static_cast<char>('0' + static_cast<int>(value % 10));
  return (value >= 10 ? whole_text(value / 10) : "") + last;
}

}  // namespace tessella::detail
