#pragma once

#include "tessella/core/box.hpp"

namespace tessella::detail {

/// A tile near `wanted` that with its halo has at most `most` cells. An all-zero `wanted` gets about `usual` cells,
/// in rows of `row`.
Index3 scratch_tile(const Index3& shape, const Index3& wanted, const Index3& halo, Index row, Index usual, Index most);

}  // namespace tessella::detail
