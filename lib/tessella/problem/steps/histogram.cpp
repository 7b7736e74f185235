#include "tessella/arrays/detail/histogram.hpp"

#include <algorithm>
#include <cstring>

#include "tessella/problem/detail/slabs.hpp"
#include "tessella/problem/detail/values.hpp"

namespace tessella::detail {
namespace {

constexpr Index most_bins = 1 << 22;

/// As numpy.linspace makes them, in the precision that NumPy gives a histogram of that type.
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

std::vector<double> listed_edges(Setup& setup, const Node& bins) {
  std::vector<double> edges;
  for (const Node& item : bins.items) {
    const double least = edges.empty() ? std::numeric_limits<double>::lowest() : edges.back();
    edges.push_back(static_cast<double>(setup.number(item, least)));
    if (!(edges.back() >= least) || std::isinf(edges.back()))
      item.fail("the edges of bins are finite and rise, but this one is ", edges.back());
  }
  if (edges.size() < 2) bins.fail("a list of edges needs at least two");
  if (setup.keys.find("range") != nullptr) setup.keys.key("range").fail("'range' has no use beside a list of edges");
  return edges;
}

std::vector<double> edges_over_cells(const Statistics& cells, Index bins, Type type) {
  if (cells.cells == 0) return even_edges(0, 1, bins, type);
  if (!is_float(type))
    return even_edges(static_cast<double>(cells.whole_least), static_cast<double>(cells.whole_most), bins, type);
  if (!cells.finite()) fail("the cells are not all finite, so the histogram needs a 'range' or a 'where'");
  return even_edges(cells.least, cells.most, bins, type);
}

void all_reduce(const Communicator& comm, std::vector<Index>& counts) {
  if (comm.alone()) return;
  std::vector<double> sums(counts.begin(), counts.end());
  comm.all_reduce(sums);
  counts.assign(sums.begin(), sums.end());
}

void keep(State& state, int result, const std::vector<double>& edges, const std::vector<Index>& counts) {
  Words bits(edges.size());
  std::memcpy(bits.data(), edges.data(), edges.size() * sizeof(double));
  const std::span all(reinterpret_cast<const std::uint64_t*>(counts.data()), counts.size());
  const auto outside = all.last(Bins::outside);
  state.set_result(result, {0, {}, Histogram{bits, all.first(edges.size() - 1), outside[0], outside[1], outside[2]}});
}

Action plan_histogram(Setup& setup) {
  const Slabs slabs(setup, setup.keys.at("input"));
  std::vector<double> edges;
  Index bins = 10;
  if (const Node* given = setup.keys.find("bins")) {
    if (given->is_list()) edges = listed_edges(setup, *given);
    bins = given->is_list() ? static_cast<Index>(edges.size()) - 1 : setup.whole(*given, 1, most_bins);
  }
  if (const Node* range = setup.keys.find("range")) {
    const auto [low, high] = range_from(setup, *range);
    if (std::isinf(high - low)) range->fail("the range from ", low, " to ", high, " is too wide for float64");
    edges = even_edges(low, high, bins, slabs.type());
  }
  const int result = setup.result(setup.keys.at("name"), "", Scalar::Kind::histogram);
  const Space space = setup.space();
  const Communicator comm = setup.comm();
  return {[=, edges = std::move(edges)](const StepArguments& call) {
            const std::vector<double> own =
                edges.empty() ? edges_over_cells(slabs.statistics(call), bins, slabs.type()) : std::vector<double>();
            const std::vector<double>& used = edges.empty() ? own : edges;
            std::vector<Index> counts(bins + Bins::outside);
            slabs.each(call, [&](const Array& values, const bool* mask) {
              count_bins(space, values, mask, used, counts, call.workspace + slabs.workspace_bytes());
            });
            all_reduce(comm, counts);
            keep(call.state, result, used, counts);
          },
          slabs.algorithm(),
          slabs.workspace_bytes() + std::max(statistics_workspace(space), histogram_workspace(space, bins))};
}

}  // namespace

void define_histogram(StepDefinitions& steps) {
  steps.push_back({"histogram",
                   "count cells by value, as numpy.histogram does, and those below, above and NaN",
                   {name_key,
                    input_key,
                    {"bins", "their number (default 10), or a list of their edges", false},
                    {"range", "[low, high]; default: that of the cells", false},
                    {"where", "a condition that picks the cells", false},
                    every_key},
                   plan_histogram});
}

}  // namespace tessella::detail
