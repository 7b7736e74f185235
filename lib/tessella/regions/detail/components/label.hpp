#pragma once

#include "tessella/regions/detail/block.hpp"

namespace tessella::detail {

/// uint32, or uint64 from 2^32 cells on.
inline Type label_type(const Index3& shape) { return volume(shape) >> 32 == 0 ? Type::uint32 : Type::uint64; }

/// From cells of any type to labels of the integer type `out`. Its result is their count, and it throws if `out` cannot
/// hold that.
OperationPtr plan_label(const RegionGrid& grid, Type out, int connectivity, bool by_value);

/// On bool: the components of the last input that hold a seed, which is a true cell of the first. If `erodes`, the same
/// for false cells. With only one input, the seeds are the cells on the grid's faces.
OperationPtr plan_binary_reconstruction(const RegionGrid& grid, int connectivity, bool erodes);

}  // namespace tessella::detail
