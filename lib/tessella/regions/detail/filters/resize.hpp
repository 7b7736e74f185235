#pragma once

#include "tessella/distributed/detail/distribution.hpp"
#include "tessella/regions/options.hpp"

namespace tessella::detail {

/// Resamples a grid whose faces stay in place. `out` is null for a host program's arrays, whose job has no
/// distribution. Throws if `mean` or `max` would make an axis longer.
OperationPtr plan_resize(const Job& job, const Decomposition* out, Resample with);

}  // namespace tessella::detail
