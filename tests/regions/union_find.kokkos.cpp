#include "tessella/regions/detail/components/union_find.hpp"

#include <algorithm>
#include <numeric>

#include "grids.hpp"

namespace tessella::test {
namespace {

using Pair = std::array<Index, 2>;

template <class Node>
struct UnitePairs {
  UnionFind<Node> sets;
  const Index* ends;

  KOKKOS_FUNCTION void operator()(Index i) const { sets.unite(ends[2 * i], ends[2 * i + 1]); }
};

template <class Node>
struct FlattenAll {
  UnionFind<Node> sets;

  KOKKOS_FUNCTION void operator()(Index node) const { sets.flatten(node); }
};

template <class Node>
std::vector<Node> roots_after(const Space& space, Index nodes, const std::vector<Pair>& pairs) {
  std::vector<Node> singletons(nodes);
  std::iota(singletons.begin(), singletons.end(), 0);
  const Buffer parents = space.allocate("parents", nodes * sizeof(Node));
  const Buffer ends = space.allocate("ends", pairs.size() * sizeof(Pair));
  space.upload(parents.get(), singletons.data(), nodes * sizeof(Node));
  space.upload(ends.get(), pairs.data(), pairs.size() * sizeof(Pair));
  const UnionFind<Node> sets{Line<Node>(reinterpret_cast<Node*>(parents.get()), nodes)};
  for_numbers("unite", space, std::ssize(pairs), UnitePairs<Node>{sets, reinterpret_cast<const Index*>(ends.get())});
  for_numbers("flatten", space, nodes, FlattenAll<Node>{sets});
  return downloaded(space, sets.parents.data(), nodes);
}

/// Each node's least relative, by a search from each node in turn.
std::vector<Index> least_relatives(Index nodes, const std::vector<Pair>& pairs) {
  std::vector<std::vector<Index>> others(nodes);
  for (const auto& [a, b] : pairs) {
    others[a].push_back(b);
    others[b].push_back(a);
  }
  std::vector<Index> least(nodes, -1);
  for (Index first = 0; first < nodes; ++first) {
    for (std::vector<Index> open{first}; !open.empty();) {
      const Index node = open.back();
      open.pop_back();
      if (least[node] >= 0) continue;
      least[node] = first;
      open.insert(open.end(), others[node].begin(), others[node].end());
    }
  }
  return least;
}

void expect_least_roots(Index nodes, const std::vector<Pair>& pairs) {
  const std::vector<Index> expected = least_relatives(nodes, pairs);
  for (const Space& space : spaces()) {
    EXPECT_TRUE(std::ranges::equal(roots_after<std::uint32_t>(space, nodes, pairs), expected));
    EXPECT_EQ(roots_after<Index>(space, nodes, pairs), expected);
  }
}

constexpr Index nodes = 200'000;

TEST(UnionFind, ARootIsTheLeastNodeOfARandomSet) {
  Random random(1);
  for (const Index links : {Index{0}, nodes / 4, nodes / 2, 3 * nodes}) {
    std::vector<Pair> pairs(links);
    for (Pair& pair : pairs) pair = {random.between(0, nodes - 1), random.between(0, nodes - 1)};
    expect_least_roots(nodes, pairs);
  }
}

TEST(UnionFind, ChainsAndStarsInEitherOrder) {
  std::vector<Pair> chain, star;
  for (Index node = 1; node < nodes; ++node) {
    chain.push_back({node, node - 1});
    star.push_back({node - 1, nodes - 1});
  }
  for (std::vector<Pair> pairs : {chain, star}) {
    expect_least_roots(nodes, pairs);
    std::ranges::reverse(pairs);
    expect_least_roots(nodes, pairs);
  }
}

}  // namespace
}  // namespace tessella::test
