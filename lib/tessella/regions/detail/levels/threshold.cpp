#include "tessella/regions/detail/levels/threshold.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "tessella/core/detail/text.hpp"

// The bins and the ties are scikit-image's: integers have a bin for each value, a level is a bin's centre, and the
// lowest of equally good levels wins.
namespace tessella::detail {
namespace {

struct Bin {
  double place;  ///< among all bins
  double centre;
  double cells;
};
using FilledBins = std::vector<Bin>;

std::vector<double> edges_for(const Band& all, Index bins, Type type) {
  if (bins == 0 && !is_float(type)) {
    const double values = all.most - all.least + 1;
    if (values > most_threshold_bins)
      fail("the cells span ", values, " integers, too many for a bin each; give a number of 'bins', such as 256");
    return even_edges(all.least - 0.5, all.most + 0.5, static_cast<Index>(values), type);
  }
  if (std::isinf(all.most - all.least))
    fail("the range from ", all.least, " to ", all.most, " is too wide for float64");
  return even_edges(all.least, all.most, bins == 0 ? 256 : bins, type);
}

double centre_of(const std::vector<double>& edges, std::size_t bin, Type type) {
  return static_cast<double>(stored_value(is_float(type) ? type : Type::float64, edges[bin] / 2 + edges[bin + 1] / 2));
}

FilledBins histogram_of(const Sample& sample, const std::vector<double>& edges) {
  const std::vector<Index> counts = sample.histogram(edges);
  FilledBins bins;
  for (std::size_t bin = 0; bin + 1 < edges.size(); ++bin) {
    if (counts[bin] > 0)
      bins.push_back({static_cast<double>(bin), centre_of(edges, bin, sample.type), static_cast<double>(counts[bin])});
  }
  return bins;
}

/// The sums of `term(bin)` over the first 0, 1, ... bins.
template <class Term>
std::vector<long double> running_sums(const FilledBins& bins, const Term& term) {
  std::vector<long double> sums{0};
  for (const Bin& bin : bins) sums.push_back(sums.back() + term(bin));
  return sums;
}

/// Otsu, "A threshold selection method from gray-level histograms", 1979: the classes with the greatest variance
/// between them. A class's best start rises with its end, so halving the ends finds all of them in n log n (Wu,
/// "Optimal quantization by matrix searching", 1991).
class Otsu {
 public:
  explicit Otsu(const FilledBins& bins)
      : bins_(bins),
        cells_(running_sums(bins, [](const Bin& bin) { return bin.cells; })),
        moments_(running_sums(bins, [](const Bin& bin) { return static_cast<long double>(bin.cells) * bin.place; })) {}

  std::vector<double> levels(int classes) {
    const Index count = std::ssize(bins_);
    std::vector<long double> merits(count + 1);
    for (Index end = 1; end <= count; ++end) merits[end] = merit(0, end);
    std::vector<std::vector<Index>> starts(classes);
    for (int last = 1; last < classes; ++last) {
      Round round{std::move(merits), std::vector<long double>(count + 1), std::vector<Index>(count + 1)};
      solve(round, {last + 1 == classes ? count : last + 1, count}, {last, count - 1});
      merits = std::move(round.merits);
      starts[last] = std::move(round.starts);
    }
    std::vector<double> found(classes - 1);
    for (Index last = classes - 1, end = count; last > 0; --last)
      found[last - 1] = bins_[(end = starts[last][end]) - 1].centre;
    return found;
  }

 private:
  /// By the end of the last class.
  struct Round {
    std::vector<long double> with_one_class_less, merits;
    std::vector<Index> starts;
  };
  using Range = std::pair<Index, Index>;  ///< with both its ends

  long double merit(Index begin, Index end) const {
    const long double moment = moments_[end] - moments_[begin];
    return moment * moment / (cells_[end] - cells_[begin]);
  }

  void solve(Round& round, const Range& ends, const Range& starts) const {
    if (ends.first > ends.second) return;
    const Index end = std::midpoint(ends.first, ends.second);
    round.merits[end] = -1;
    for (Index start = starts.first; start <= lesser(starts.second, end - 1); ++start) {
      const long double total = round.with_one_class_less[start] + merit(start, end);
      if (total > round.merits[end]) std::tie(round.merits[end], round.starts[end]) = std::pair(total, start);
    }
    solve(round, {ends.first, end - 1}, {starts.first, round.starts[end]});
    solve(round, {end + 1, ends.second}, {round.starts[end], starts.second});
  }

  const FilledBins& bins_;
  std::vector<long double> cells_, moments_;
};

/// Yen, Chang and Chang, "A new criterion for automatic multilevel thresholding", 1995.
double yen(const FilledBins& bins) {
  const auto cells = running_sums(bins, [](const Bin& bin) { return bin.cells; });
  const auto squares =
      running_sums(bins, [](const Bin& bin) { return static_cast<long double>(bin.cells) * bin.cells; });
  std::vector<long double> correlations(bins.size() - 1);
  for (std::size_t end = 1; end < bins.size(); ++end) {
    const long double product = cells[end] * (cells.back() - cells[end]);
    correlations[end - 1] = product * product / (squares[end] * (squares.back() - squares[end]));
  }
  return bins[std::ranges::max_element(correlations) - correlations.begin()].centre;
}

/// Zack, Rogers and Latt, "Automatic measurement of sister chromatid exchange frequency", 1977: the bin that lies
/// farthest below the line from the peak to the end of the longer tail. Returns its place.
Index triangle(const FilledBins& bins) {
  const Bin& peak = *std::ranges::max_element(bins, {}, &Bin::cells);
  const bool falls = peak.place - bins.front().place < bins.back().place - peak.place;
  const double tail = (falls ? bins.back() : bins.front()).place;
  const double way = falls ? -1 : 1;
  const double width = (peak.place - tail) * way;
  std::vector<double> depths(static_cast<std::size_t>(width));
  for (std::size_t i = 0; i < depths.size(); ++i) depths[i] = peak.cells * static_cast<double>(i);
  for (const Bin& bin : bins) {
    if (const double i = (bin.place - tail) * way; i < width) depths[static_cast<std::size_t>(i)] -= width * bin.cells;
  }
  return static_cast<Index>(tail + way * static_cast<double>(std::ranges::max_element(depths) - depths.begin()));
}

/// Half the least distance between two values, or 0 if a fine histogram cannot tell it.
double li_tolerance(const Sample& sample, const Band& all) {
  if (!is_float(sample.type)) return 0.5;
  const FilledBins bins = histogram_of(sample, edges_for(all, Index{1} << 18, Type::float64));
  double gap = highest<double>;
  for (std::size_t i = 1; i < bins.size(); ++i) gap = lesser(gap, bins[i].place - bins[i - 1].place);
  return gap > 1 ? std::ldexp(gap * (all.most - all.least), -19) : 0;
}

/// Li and Tam, "An iterative algorithm for minimum cross entropy thresholding", 1998. Values count from the least.
double li(const Sample& sample, const Band& finite) {
  constexpr int most_rounds = 1000;
  const double tolerance = li_tolerance(sample, finite);
  const Band all = sample.band({.centre = finite.least});
  double level = all.sum / all.cells;
  for (int round = 0; round < most_rounds; ++round) {
    const Band dark = sample.band({all.least, all.least + level, all.least});
    if (dark.sum == 0 || dark.cells == all.cells) break;
    const double low = dark.sum / dark.cells;
    const double high = (all.sum - dark.sum) / (all.cells - dark.cells);
    const double before = std::exchange(level, (high - low) / std::log(high / low));
    if (std::abs(level - before) <= tolerance) break;
  }
  return all.least + level;
}

}  // namespace

void check_threshold(const ThresholdOptions& options) {
  if (options.classes < 2 || options.classes > most_classes)
    fail("classes runs from 2 to ", most_classes, ", but it is ", options.classes);
  if (options.classes > 2 && options.method != Threshold::otsu) fail("only the method otsu takes more than 2 classes");
  if (options.bins != 0 && options.method == Threshold::li) fail("the method li takes no bins");
  if (options.bins != 0 && (options.bins < options.classes || options.bins > most_threshold_bins))
    fail("bins runs from ", options.classes, " to ", most_threshold_bins, ", but it is ", options.bins);
}

std::vector<double> threshold_levels(const Sample& sample, const ThresholdOptions& options) {
  const Band all = sample.band();
  if (all.cells == 0) fail("there is no threshold: no cell has a finite value; all are NaN, infinite or left out");
  if (all.least == all.most) fail("there is no threshold: the cells are constant, with the value ", all.least);
  if (options.method == Threshold::li) return {li(sample, all)};

  const std::vector<double> edges = edges_for(all, options.bins, sample.type);
  const FilledBins bins = histogram_of(sample, edges);
  if (std::ssize(bins) < options.classes)
    fail("there are no ", options.classes, " classes: the values fall into only ", bins.size(), " bins");
  if (options.method == Threshold::yen) return {yen(bins)};
  if (options.method == Threshold::triangle) return {centre_of(edges, triangle(bins), sample.type)};
  return Otsu(bins).levels(options.classes);
}

}  // namespace tessella::detail
