#pragma once

#include "tessella/regions/detail/levels/sample.hpp"
#include "tessella/regions/options.hpp"

namespace tessella::detail {

inline constexpr int most_classes = 16;
inline constexpr Index most_threshold_bins = Index{1} << 22;

/// Throws unless the method takes those classes and bins.
void check_threshold(const ThresholdOptions& options);

/// Collective. The levels between the classes, ascending. Cells that are not finite take no part. Throws if too few
/// different values are left.
std::vector<double> threshold_levels(const Sample& sample, const ThresholdOptions& options);

/// In classify.kokkos.cpp. Gives each byte of `out` the number of levels below its cell. Both are packed alike.
void classify(const Space& space, const Array& in, const std::vector<double>& levels, const Array& out);

}  // namespace tessella::detail
