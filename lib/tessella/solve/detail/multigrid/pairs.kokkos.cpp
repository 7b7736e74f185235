#include "tessella/solve/detail/multigrid/rows.hpp"

// Pairwise aggregation by handshakes: each node chooses a neighbour, and two that choose each other are a pair.
namespace tessella::detail::solver {
namespace {

constexpr Node unpaired = -2;
constexpr int handshakes = 4;
/// Neighbours whose costs are within this factor count as equally good.
constexpr float slack = 1.7F;
/// Of the most cost. Leftovers make chains of three; and a third pass may make cubes, but no longer shapes.
constexpr float part_for_leftovers = 0.7F, part_for_third_pass = 0.55F;

/// A node whose leak far outweighs its links needs no coarser level, and one without links can have none.
struct Weigh {
  MatrixRows links;
  Line<double> leaks;
  Line<float> masses;
  Line<Node> leaders;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index node) const {
    masses(node) = static_cast<float>(links.sum(node));
    leaders(node) = 4 * masses(node) > leaks(node) ? unpaired : no_group;
  }
};

struct Pairing {
  MatrixRows links;
  Line<float> masses;
  Line<std::uint64_t> keys;
  Line<Node> leaders, choices;
  float most_cost;

  /// Of the neighbours on this rank that cost little more than the cheapest, the nearest by its key.
  template <class Cost>
  KOKKOS_FORCEINLINE_FUNCTION Node choose(Index node, const Cost& cost_of) const {
    const auto cost = [&](Node other, float link) {
      return other < static_cast<Node>(masses.size()) && link > 0 ? cost_of(other, link) : highest<float>;
    };
    float limit = most_cost;
    links.each_entry(node, [&](Node other, float link) { limit = lesser(limit, slack * cost(other, link)); });
    Node choice = unpaired;
    links.each_entry(node, [&](Node other, float link) {
      if (!(cost(other, link) <= limit)) return;
      const std::uint64_t distance = keys(node) ^ keys(other);
      if (choice == unpaired || distance < (keys(node) ^ keys(choice)) ||
          (distance == (keys(node) ^ keys(choice)) && other < choice))
        choice = other;
    });
    return choice;
  }
};

struct ChoosePartner : Pairing {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index node) const {
    const auto cost = [&](Node other, float link) {
      return leaders(other) == unpaired ? merge_cost(masses(node), masses(other), link) : highest<float>;
    };
    choices(node) = leaders(node) == unpaired ? choose(node, cost) : unpaired;
  }
};

struct ShakeHands : Pairing {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index node) const {
    const Node choice = choices(node);
    if (choice != unpaired && choices(choice) == node) leaders(node) = lesser(static_cast<Node>(node), choice);
  }
};

/// A node that is left over joins a pair, or else stays alone. So a hub takes all its leaves at once. The pair's mass
/// counts as infinite, or two heavy nodes could join through a light one.
struct ChooseLeader : Pairing {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index node) const {
    choices(node) = leaders(node);
    if (leaders(node) != unpaired) return;
    const Node choice = choose(
        node, [&](Node other, float link) { return leaders(other) >= 0 ? masses(node) / link : highest<float>; });
    choices(node) = choice != unpaired ? leaders(choice) : static_cast<Node>(node);
  }
};

struct SumMasses {
  MemberRows members;
  Line<float> fine, coarse;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index pair) const {
    coarse(pair) = static_cast<float>(members.sum(pair, fine));
  }
};

struct Compose {
  Line<Node> aggregates, next;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index node) const {
    if (aggregates(node) != no_group) aggregates(node) = next(aggregates(node));
  }
};

/// Pairs the nodes whose leader is `unpaired`, and makes `masses` those of the pairs.
Coarsening pair_up(const Resources& resources, const Graph& graph, const List<Node>& leaders, List<float>& masses,
                   float most_cost) {
  const List<Node> pairs = resources.list<Node>(graph.links.width);
  Pairing pairing{MatrixRows(graph.links), line(masses), line(graph.keys), line(leaders), line(pairs), most_cost};
  for (int round = 0; round < handshakes; ++round) {
    on_nodes("tessella::solve::choose", resources, graph.size(), ChoosePartner{pairing});
    on_nodes("tessella::solve::shake", resources, graph.size(), ShakeHands{pairing});
  }
  pairing.most_cost *= part_for_leftovers;
  on_nodes("tessella::solve::leftovers", resources, graph.size(), ChooseLeader{pairing});
  const Node size = number_groups(resources, pairs, graph.size());
  const Members members = members_of(resources, pairs, graph.size(), size);
  const List<float> sums = resources.list<float>(size);
  on_nodes("tessella::solve::masses", resources, size, SumMasses{MemberRows(members), line(masses), line(sums)});
  masses = sums;
  return {pairs, coarse_graph(resources, graph, pairs, members)};
}

}  // namespace

Coarsening coarsen_pairs(const Resources& resources, const Graph& fine, float most_cost) {
  List<float> masses = resources.list<float>(fine.size());
  const List<Node> leaders = resources.list<Node>(fine.size());
  on_nodes("tessella::solve::weigh", resources, fine.size(),
           Weigh{MatrixRows(fine.links), line(fine.leaks), line(masses), line(leaders)});
  Coarsening all = pair_up(resources, fine, leaders, masses, most_cost);
  for (int pass = 1; pass < 3; ++pass) {
    if (pass == 2) most_cost *= part_for_third_pass;
    const Coarsening next =
        pair_up(resources, all.coarse, resources.filled(all.coarse.size(), unpaired), masses, most_cost);
    on_nodes("tessella::solve::compose", resources, all.aggregates.size,
             Compose{line(all.aggregates), line(next.aggregates)});
    all.coarse = next.coarse;
  }
  return all;
}

}  // namespace tessella::detail::solver
