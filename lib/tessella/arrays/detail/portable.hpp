#pragma once

#include "tessella/arrays/detail/reduce/histogram.hpp"
#include "tessella/arrays/detail/reduce/project.hpp"
#include "tessella/arrays/detail/reduce/statistics.hpp"

// The portable array kernels. They take what their twins for a device take.
namespace tessella::detail {

void copy_portably(const Space& space, const Array& in, const Array& out, int across, const Index3& tile);
void project_portably(const Space& space, const Array& in, const Array& out, Projection with);
/// Writes `parts` partial statistics.
void portable_statistics(const Space& space, const Array& values, const bool* mask, Statistics* partials, Index parts);
void count_bins_portably(const Space& space, const Array& values, const bool* mask, const Bins& bins, Index* counts);

}  // namespace tessella::detail
