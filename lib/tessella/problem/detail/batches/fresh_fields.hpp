#pragma once

#include "tessella/problem/detail/model/model.hpp"

namespace tessella::detail {

/// For `LoopHead::fresh`. What one file has left in a field must not give the next its cells, its type or its place.
/// Throws for a field that may be meant to go on from file to file, or not.
std::set<std::string> fresh_fields(const Model& model, const Step& loop);

}  // namespace tessella::detail
