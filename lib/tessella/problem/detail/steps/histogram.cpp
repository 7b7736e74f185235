#include "tessella/arrays/detail/reduce/histogram.hpp"

#include <algorithm>
#include <cstring>

#include "tessella/problem/detail/formulas/reduced_cells.hpp"
#include "tessella/problem/detail/planning/grids.hpp"
#include "tessella/problem/detail/steps/built_in.hpp"

namespace tessella::detail {
namespace {

constexpr Index most_bins = 1 << 22;

std::vector<double> listed_edges(Planner& planner, const NumberList& bins) {
  std::vector<double> edges;
  for (const Formula& item : bins.items) {
    const double least = edges.empty() ? std::numeric_limits<double>::lowest() : edges.back();
    edges.push_back(static_cast<double>(planner.number(item).value_or(least)));
    if (!(edges.back() >= least) || std::isinf(edges.back()))
      item.fail("the edges of bins are finite and rise, but this one is ", edges.back());
  }
  if (edges.size() < 2) bins.fail("a list of edges needs at least two");
  if (planner.keys.has("range")) planner.keys.entry("range").key.fail("'range' has no use beside a list of edges");
  return edges;
}

std::vector<double> edges_over_cells(const Statistics& cells, Index bins, Type type) {
  if (cells.cells == 0) return even_edges(0, 1, bins, type);
  if (!is_float(type))
    return even_edges(static_cast<double>(cells.whole_least), static_cast<double>(cells.whole_most), bins, type);
  if (!cells.finite()) fail("the cells are not all finite, so the histogram needs a 'range' or a 'where'");
  return even_edges(cells.least, cells.most, bins, type);
}

void keep(State& state, int result, const std::vector<double>& edges, const std::vector<Index>& counts) {
  Words bits(edges.size());
  std::memcpy(bits.data(), edges.data(), edges.size() * sizeof(double));
  const std::span all(reinterpret_cast<const std::uint64_t*>(counts.data()), counts.size());
  const auto outside = all.last(Bins::outside);
  state.set_result(result, {0, {}, Histogram{bits, all.first(edges.size() - 1), outside[0], outside[1], outside[2]}});
}

StepWork plan_histogram(StepSetup& setup) {
  Planner& planner = setup.planner();
  const ReducedCells cells(planner, planner.keys.at<Formula>("input"), ReducedCells::As::written);
  std::vector<double> edges;
  Index bins = 10;
  if (const auto* given = planner.keys.find<NumberList>("bins")) {
    if (given->is_list) edges = listed_edges(planner, *given);
    bins = given->is_list ? static_cast<Index>(edges.size()) - 1 : planner.whole(given->items[0], 1, most_bins);
  }
  if (const auto* range = planner.keys.find<NumberList>("range")) {
    const auto [low, high] = range_from(planner, *range);
    if (std::isinf(high - low)) range->fail("the range from ", low, " to ", high, " is too wide for float64");
    edges = even_edges(low, high, bins, cells.type());
  }
  const int result = planner.result(planner.keys.word("name"), "", Scalar::Kind::histogram);
  const Space space = planner.space();
  setup.set_algorithm(cells.algorithm());
  setup.set_workspace(cells.workspace_bytes(std::max(statistics_workspace(space), histogram_workspace(space, bins))));
  return [=, edges = std::move(edges)](const StepArguments& call) {
    const std::vector<double> own =
        edges.empty() ? edges_over_cells(cells.statistics(call), bins, cells.type()) : std::vector<double>();
    const std::vector<double>& used = edges.empty() ? own : edges;
    std::vector<Index> counts(bins + Bins::outside);
    cells.each(call, [&](const Array& values, const bool* mask) {
      count_bins(space, values, mask, used, counts, cells.scratch(call));
    });
    cells.grid().add_up(counts);
    keep(call.state, result, used, counts);
  };
}

}  // namespace

StepKinds histogram_steps() {
  return {{"histogram",
           "count cells by value, as numpy.histogram does, and those below, above and NaN",
           {name_key,
            {"input", "the field or formula to count; it may be of a table's columns, such as t.volume", true,
             KeyType::formula},
            {"bins", "their number (default 10), or a list of their edges", false, KeyType::numbers},
            {"range", "[low, high]; default: that of the cells", false, KeyType::numbers},
            where_key,
            every_key},
           plan_histogram}};
}

}  // namespace tessella::detail
