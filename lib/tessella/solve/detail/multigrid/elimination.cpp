#include <algorithm>
#include <numeric>

#include "tessella/solve/detail/multigrid/levels.hpp"

// Gaussian elimination whose pivots are sums of links and leaks, and never differences (Grassmann, Taksar and Heyman,
// "Regenerative analysis and steady state distributions for Markov chains", 1985). So it loses no digits to a contrast,
// and the last pivot of a floating region is exactly 0. That node's value stays 0.
namespace tessella::detail::solver {
namespace {

class Elimination final : public Level {
 public:
  Elimination(const Resources& resources, const Graph& graph) : rows_(graph.size()), inverse_pivots_(graph.size()) {
    const SparseMatrix& links = graph.links;
    for (Node row = 0; row < graph.size(); ++row) {
      for (Node entry = links.starts.data()[row]; entry < links.starts.data()[row + 1]; ++entry) {
        const Node column = links.columns.data()[entry];
        if (column > row) with_room(row, column - row)[column - row - 1] += links.values.data()[entry];
      }
    }
    std::vector<double> leaks = resources.downloaded(graph.leaks);
    for (std::size_t node = 0; node < rows_.size(); ++node) eliminate(node, leaks);
  }

  void solve(const Vector& right, const Vector& solution) const override {
    double* const b = right.data();
    double* const x = solution.data();
    for (std::size_t node = 0; node < rows_.size(); ++node) {
      const double share = b[node] * inverse_pivots_[node];
      for (std::size_t i = 0; i < rows_[node].size(); ++i) b[node + 1 + i] += rows_[node][i] * share;
    }
    for (std::size_t node = rows_.size(); node-- > 0;)
      x[node] =
          std::transform_reduce(rows_[node].begin(), rows_[node].end(), x + node + 1, b[node]) * inverse_pivots_[node];
  }

 private:
  std::vector<double>& with_room(std::size_t node, std::size_t links) {
    rows_[node].resize(greater(rows_[node].size(), links));
    return rows_[node];
  }

  /// Links the node's later neighbours to each other, and gives them its leak.
  void eliminate(std::size_t node, std::vector<double>& leaks) {
    const std::vector<double>& links = rows_[node];
    const double pivot = std::accumulate(links.begin(), links.end(), leaks[node]);
    if (!(pivot > 0)) return;
    inverse_pivots_[node] = 1 / pivot;
    for (std::size_t i = 0; i < links.size(); ++i) {
      if (links[i] == 0) continue;
      const double share = links[i] / pivot;
      leaks[node + 1 + i] += share * leaks[node];
      std::vector<double>& later = with_room(node + 1 + i, links.size() - i - 1);
      for (std::size_t j = i + 1; j < links.size(); ++j) later[j - i - 1] += share * links[j];
    }
  }

  std::vector<std::vector<double>> rows_;  ///< each node's links to those after it, up to the last that it has
  std::vector<double> inverse_pivots_;
};

}  // namespace

std::unique_ptr<Level> make_elimination(const Resources& resources, const Graph& graph) {
  return std::make_unique<Elimination>(resources, graph);
}

}  // namespace tessella::detail::solver
