#pragma once

#include "tessella/solve/detail/diffusion.hpp"

namespace tessella::detail {

/// Of the cells of `medium.conductivity` that are not 0, between fixed faces on one of the three padded axes. The other
/// axes are closed unless the medium's rules make them periodic. Of the load, only the stopping rule counts.
/// Collective.
TortuosityResult tortuosity_along(Medium medium, int axis, Load load, std::size_t* peak_bytes = nullptr);

}  // namespace tessella::detail
