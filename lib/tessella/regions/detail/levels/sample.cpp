#include "tessella/regions/detail/levels/sample.hpp"

#include <algorithm>
#include <bit>

#include "tessella/arrays/detail/reduce/histogram.hpp"
#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

constexpr double infinity = highest<double>;

/// Edges with as many doubles between each pair, for two ends of one sign.
std::vector<double> edges_by_bits(double low, double high) {
  const auto first = std::bit_cast<Index>(std::abs(low));
  const Int128 width = std::bit_cast<Index>(std::abs(high)) - first;
  std::vector<double> edges(Sample::usual_bins + 1);
  for (Index i = 0; i <= Sample::usual_bins; ++i)
    edges[i] =
        std::copysign(std::bit_cast<double>(static_cast<Index>(first + width * i / Sample::usual_bins)), low + high);
  return edges;
}

/// The cells of a band up to `split`, or those above it: whichever hold the one with `below` others before it.
Band side_of(const Sample& sample, const Band& band, double split, double& below) {
  const Band lower = sample.band({band.least, split});
  if (below < lower.cells) return lower;
  below -= lower.cells;
  return sample.band({std::nextafter(split, infinity), band.most});
}

/// The same for the bins of a histogram.
Band bin_of(const Sample& sample, const std::vector<double>& edges, double& below) {
  const std::vector<Index> counts = sample.histogram(edges);
  std::size_t bin = 0;
  for (; below >= static_cast<double>(counts[bin]); ++bin) below -= static_cast<double>(counts[bin]);
  return sample.band({edges[bin], bin + 2 < edges.size() ? std::nextafter(edges[bin + 1], -infinity) : edges.back()});
}

/// The value that has `below` others before it in rising order. Each round narrows a band that holds it. Even bins
/// narrow ordinary data most, and bins by bits narrow any data to one value in six rounds.
double order_statistic(const Sample& sample, double below) {
  Band band = sample.band({-infinity, infinity});
  for (bool is_first = true; band.least < band.most; is_first = false) {
    if (band.least == -infinity || std::nextafter(band.least, infinity) == band.most) {
      band = side_of(sample, band, band.least, below);
    } else if (band.most == infinity) {
      band = side_of(sample, band, std::numeric_limits<double>::max(), below);
    } else if (is_first && std::isnormal((band.most - band.least) / Sample::usual_bins)) {
      band = bin_of(sample, even_edges(band.least, band.most, Sample::usual_bins, Type::float64), below);
    } else if (band.least < 0 && band.most > 0) {
      band = side_of(sample, band, 0, below);
    } else {
      band = bin_of(sample, edges_by_bits(band.least, band.most), below);
    }
  }
  return band.least;
}

}  // namespace

std::size_t Sample::workspace_bytes(const Space& space) {
  return std::max({band_workspace(space), histogram_workspace(space, usual_bins), statistics_workspace(space)});
}

Band Sample::band(const BandLimits& limits) const {
  Band own, total;
  each([&](const Array& values, const bool* mask) {
    own.merge(band_of(grid.space(), values, mask, limits, workspace));
  });
  for (const Band& part : grid.comm().all_gather(std::vector{own})) total.merge(part);
  return total;
}

std::vector<Index> Sample::histogram(const std::vector<double>& edges) const {
  const Space& space = grid.space();
  const Index bins = std::ssize(edges) - 1;
  const Buffer own = space.allocate("tessella::histogram", bins > usual_bins ? histogram_workspace(space, bins) : 0);
  std::vector<Index> counts(bins + Bins::outside);
  each([&](const Array& values, const bool* mask) {
    count_bins(space, values, mask, edges, counts, own ? own.get() : workspace);
  });
  grid.add_up(counts);
  return counts;
}

Statistics Sample::statistics() const {
  Statistics own;
  each([&](const Array& values, const bool* mask) {
    own.merge(detail::statistics(grid.space(), values, mask, workspace));
  });
  return grid.merged(own);
}

std::vector<double> even_edges(double low, double high, Index bins, Type type) {
  if (low == high) {
    low -= 0.5;
    high += 0.5;
  }
  std::vector<double> edges(bins + 1, high);
  for (Index i = 0; i < bins; ++i) edges[i] = static_cast<double>(i) * ((high - low) / static_cast<double>(bins)) + low;
  for (double& edge : edges) edge = type == Type::float32 ? static_cast<float>(edge) : edge;
  return edges;
}

double standard_deviation(const Sample& sample, const Statistics& total) {
  if (total.cells == 0 || !total.finite()) return not_a_number<double>;
  const auto cells = static_cast<double>(total.cells);
  const double mean = (is_float(sample.type) ? total.sum : static_cast<double>(total.whole_sum)) / cells;
  const Band band = sample.band({.centre = mean});
  return band.least == band.most ? 0 : std::sqrt(greater(band.squares - band.sum * band.sum / cells, 0.0) / cells);
}

void check_q(double q) {
  if (!(q >= 0 && q <= 100)) fail("q is a percentile from 0 to 100, but it is ", q);
}

double percentile_of(const Sample& sample, const Statistics& total, double q) {
  check_q(q);
  if (total.cells == 0 || total.has_nan()) return not_a_number<double>;
  const double place = q / 100 * static_cast<double>(total.cells - 1);
  const double below = std::floor(place);
  const double low = order_statistic(sample, below) + 0.0;
  if (place == below || low == infinity) return low;
  const Band above = sample.band({std::nextafter(low, infinity), infinity});
  if (static_cast<double>(total.cells) - above.cells > below + 1) return low;
  const double part = place - below;
  const double rise = above.least - low;
  if (std::isinf(rise)) return low * (1 - part) + above.least * part;
  return part < 0.5 ? low + rise * part : above.least - rise * (1 - part);
}

}  // namespace tessella::detail
