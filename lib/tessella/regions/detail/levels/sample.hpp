#pragma once

#include "tessella/distributed/detail/distribution.hpp"

namespace tessella::detail {

/// Of the cells whose values lie in some range.
struct Band {
  double cells = 0;
  double sum = 0, squares = 0;  ///< of their distances from a centre
  double least = highest<double>, most = lowest<double>;

  TESSELLA_INLINE void merge(const Band& other) {
    *this = {cells + other.cells, sum + other.sum, squares + other.squares, lesser(least, other.least),
             greater(most, other.most)};
  }
};

struct BandLimits {
  double low = std::numeric_limits<double>::lowest(), high = std::numeric_limits<double>::max();  ///< both belong to it
  double centre = 0;
};

/// In band.kokkos.cpp. The array is packed, and the mask is as for `statistics`.
Band band_of(const Space& space, const Array& values, const bool* mask, const BandLimits& limits, std::byte* workspace);
std::size_t band_workspace(const Space& space);

/// The values of some cells on all ranks, which can be read again and again. Its calls are collective.
struct Sample {
  using Visit = std::function<void(const Array& values, const bool* mask)>;
  /// Histograms with more bins allocate.
  static constexpr Index usual_bins = 1 << 12;
  static std::size_t workspace_bytes(const Space& space);

  const Distribution& grid;
  Type type;
  std::function<void(const Visit&)> each;  ///< gives this rank's cells, a packed part at a time
  std::byte* workspace;

  /// By default, of the finite cells.
  Band band(const BandLimits& limits = {}) const;
  /// The last bin holds its upper edge too. The counts below, above and of NaN follow.
  std::vector<Index> histogram(const std::vector<double>& edges) const;
  Statistics statistics() const;
};

/// As numpy.linspace makes them, in the precision that NumPy gives a histogram of that type.
std::vector<double> even_edges(double low, double high, Index bins, Type type);

// As in NumPy: they are NaN if a cell is, or if there is none. `total` is the sample's statistics.

double standard_deviation(const Sample& sample, const Statistics& total);
/// Interpolates between the two nearest cells. `q` runs from 0 to 100.
double percentile_of(const Sample& sample, const Statistics& total, double q);
void check_q(double q);

}  // namespace tessella::detail
