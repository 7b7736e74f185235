#pragma once

#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/exec/policy.hpp"

namespace tessella::detail {

/// Runs a portable kernel: `work(cell)` for each cell of `box`, which is in memory order, on any space.
template <class Work>
void for_cells(const char* label, const Space& space, const Box3& box, const Index3& tile, const Work& work) {
  if constexpr (has_device) {
    if (space.on_device()) return launch_threads(label, device_of(space), box, tile, work);
  }
  space.for_tiles(label, box, row_tile(box.extents(), tile, space.workers(), Index{1} << 12),
                  [&](const Box3& part, int) { each_cell(part, work); });
}

}  // namespace tessella::detail
