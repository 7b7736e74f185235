#pragma once

#include <vector>

#include "tessella/io/detail/stream/files.hpp"

namespace tessella::detail {

/// The slices by the number in their names. Throws unless they make one stack without a gap.
std::vector<Path> in_slice_order(std::vector<Path> slices);

}  // namespace tessella::detail
