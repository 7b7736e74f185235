#pragma once

#include "tessella/core/detail/array/type.hpp"

namespace tessella::detail {

/// The narrowest type that holds the values of both; for a 64-bit integer and a float, float64.
Type common_type(Type a, Type b);

/// Throws unless the type is an integer's or bool. `what` is such as "labels".
void require_whole(Type type, const std::string& what);

}  // namespace tessella::detail
