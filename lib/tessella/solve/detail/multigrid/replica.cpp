#include <algorithm>
#include <numeric>

#include "tessella/solve/detail/lists/numbering.hpp"
#include "tessella/solve/detail/multigrid/levels.hpp"

namespace tessella::detail::solver {
namespace {

template <class T>
std::vector<T> from_all_ranks(const Resources& resources, const List<T>& list) {
  return resources.comm().all_gather(resources.downloaded(list));
}

/// The number of each rank's first node in the whole graph.
std::vector<Index> first_nodes(const Communicator& comm, const Graph& graph) {
  std::vector<Index> firsts = comm.all_gather(std::vector<Index>{graph.size()});
  countable(std::reduce(firsts.begin(), firsts.end()));
  std::exclusive_scan(firsts.begin(), firsts.end(), firsts.begin(), Index{0});
  return firsts;
}

/// With the whole graph's columns, ascending.
SparseMatrix whole_links(const Resources& resources, const Graph& graph, const std::vector<Index>& firsts,
                         const Resources& alone) {
  const Communicator& comm = resources.comm();
  const std::vector<Node> starts = resources.downloaded(graph.links.starts);
  std::vector<Node> columns = resources.downloaded(graph.links.columns);
  std::vector<float> values = resources.downloaded(graph.links.values);
  std::vector<Node> lengths(graph.size());
  std::vector<std::pair<Node, float>> entries;
  for (Node row = 0; row < graph.size(); ++row) {
    entries.clear();
    for (Node entry = starts[row]; entry < starts[row + 1]; ++entry) {
      const Node column = columns[entry];
      const auto [rank, node] =
          column < graph.size() ? RemoteNode{comm.rank(), column} : graph.halo.ghosts()[column - graph.size()];
      entries.emplace_back(firsts[rank] + node, values[entry]);
    }
    std::ranges::sort(entries);
    for (const auto& entry : entries) {
      const Node place = starts[row] + lengths[row]++;
      std::tie(columns[place], values[place]) = entry;
    }
  }
  lengths = comm.all_gather(lengths);
  const auto size = static_cast<Node>(lengths.size());
  lengths.push_back(0);
  SparseMatrix links{alone.uploaded(lengths), alone.uploaded(comm.all_gather(columns)),
                     alone.uploaded(comm.all_gather(values)), size};
  starts_from_counts(alone, links.starts);
  return links;
}

class Replica final : public Level {
 public:
  Replica(const Resources& resources, const Graph& graph, const Space& space, const Descent& descent)
      : resources_(resources), alone_(resources.alone_on(space)), size_(graph.size()) {
    const std::vector<Index> firsts = first_nodes(resources.comm(), graph);
    first_ = firsts[resources.comm().rank()];
    Graph whole{whole_links(resources, graph, firsts, alone_),
                alone_.uploaded(from_all_ranks(resources, graph.leaks)),
                alone_.uploaded(from_all_ranks(resources, graph.keys)),
                {}};
    whole.halo = {alone_, whole.size(), {}};
    whole_ = make_coarser(alone_, whole, descent);
  }

  void solve(const Vector& right, const Vector& solution) const override {
    const std::vector<double> all = from_all_ranks(resources_, right);
    alone_.space().upload(whole_.right.data(), all.data(), all.size() * sizeof(double));
    whole_.level->solve(whole_.right, whole_.solution);
    const std::vector<double> own = alone_.downloaded(whole_.solution, first_, first_ + size_);
    resources_.space().upload(solution.data(), own.data(), own.size() * sizeof(double));
  }

 private:
  Resources resources_, alone_;
  Index size_, first_ = 0;
  Coarser whole_;
};

}  // namespace

std::unique_ptr<Level> make_replica(const Resources& resources, const Graph& graph, const Space& space,
                                    const Descent& descent) {
  return std::make_unique<Replica>(resources, graph, space, descent);
}

}  // namespace tessella::detail::solver
