#pragma once

#include <span>

#include "tessella/core/any_array.hpp"

// This header needs no Kokkos.
namespace tessella {

/// Refers to cells that are in no View, such as another language's array. `strides` count cells. Throws Error unless
/// there are 1 to 3 axes, and each that has several cells has a positive stride.
AnyArray foreign_array(void* data, CellType type, std::span<const Index> shape, std::span<const Index> strides,
                       AnyArray::Access access);

}  // namespace tessella
