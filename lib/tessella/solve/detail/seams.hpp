#pragma once

#include "tessella/regions/detail/components/seams.hpp"
#include "tessella/solve/detail/system.hpp"

namespace tessella::detail {

/// Collective. `solution` holds each cell's root within this block, which is its piece's number. Uses `work[1]`.
Seams seams_of(const Space& space, const System& system);

}  // namespace tessella::detail
