#include "tessella/core/foreign_array.hpp"

#include <algorithm>

#include "tessella/core/detail/text.hpp"

namespace tessella {

AnyArray foreign_array(void* data, CellType type, std::span<const Index> shape, std::span<const Index> strides,
                       AnyArray::Access access) {
  const auto rank = static_cast<int>(shape.size());
  if (rank < 1 || rank > 3) detail::fail("an array has 1 to 3 axes, but this has ", rank);
  if (strides.size() != shape.size())
    detail::fail("an array of ", rank, " axes cannot have ", strides.size(), " strides");
  const bool is_empty = std::ranges::count(shape, 0) > 0;
  detail::Array cells{data, type, rank, {{}, {1, 1, 1}}, {}};
  for (int axis = 0; axis < rank; ++axis) {
    if (shape[axis] < 0 || (!is_empty && shape[axis] > 1 && strides[axis] < 1))
      detail::fail("an axis cannot have the length ", shape[axis], " and the stride ", strides[axis]);
    cells.box.end[3 - rank + axis] = shape[axis];
    cells.stride[3 - rank + axis] = shape[axis] > 1 ? strides[axis] : 1;
  }
  return {cells, access};
}

}  // namespace tessella
