#include "tessella/regions/detail/types.hpp"

#include <algorithm>

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {

Type common_type(Type a, Type b) {
  if (a == b || a == Type::boolean || b == Type::boolean) return std::max(a, b);
  if (is_float(a) || is_float(b))
    return exact_carrier(a) == Type::float32 && exact_carrier(b) == Type::float32 ? Type::float32 : Type::float64;
  const auto holds = [](Type wide, Type narrow) {
    return is_signed_integer(wide) == is_signed_integer(narrow)
               ? size_of(wide) >= size_of(narrow)
               : is_signed_integer(wide) && size_of(wide) > size_of(narrow);
  };
  for (Type type = Type::int8; type <= Type::uint64; type = static_cast<Type>(static_cast<int>(type) + 1)) {
    if (holds(type, a) && holds(type, b)) return type;
  }
  fail("no type holds the values of both ", type_name(a), " and ", type_name(b), "; give the two fields one type");
}

void require_whole(Type type, const std::string& what) {
  if (is_float(type)) fail(what, " are whole numbers, but these are ", type_name(type), "; give them an integer type");
}

}  // namespace tessella::detail
