#include "tessella/solve/detail/operator/regions.hpp"

#include "tessella/regions/detail/components/union_find.hpp"
#include "tessella/solve/detail/lists/numbering.hpp"
#include "tessella/solve/detail/operator/network.hpp"

namespace tessella::detail::solver {
namespace {

/// What a piece touches: a bit for each fixed face of the grid, and this for anything that holds its values.
constexpr std::uint32_t anchored = 1U << 6;

struct MakeSets {
  Line<Node> parents;
  NodeRanges ranges;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index node) const {
    parents(node) = ranges.is_own_unknown(static_cast<Node>(node)) ? static_cast<Node>(node) : no_group;
  }
};

struct UniteAlongAxis {
  Network network;
  UnionFind<Node> sets;
  int axis;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Node node = network.node_at(cell);
    if (node < network.first_unknown) return;
    Node before = NodeRanges::wall;
    network.each_link(cell, [&](int face, Node other, double conductance) TESSELLA_INLINE_LAMBDA {
      if (face == 2 * axis && conductance > 0) before = other;
    });
    if (network.is_own_unknown(before)) sets.unite(node, before);
  }
};

struct Flatten {
  UnionFind<Node> sets;
  Node first;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i) const { sets.flatten(static_cast<Node>(first + i)); }
};

struct FindContacts {
  Network network;
  Line<Node> pieces;
  Line<std::uint32_t> contacts;
  Line<Node> beside_ghosts;  ///< the piece that each is linked to

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Node node = network.node_at(cell);
    if (node < network.first_unknown) return;
    std::uint32_t bits = network.reaction_of(cell, node) > 0 ? anchored : 0;
    network.each_link(cell, [&](int face, Node other, double conductance) TESSELLA_INLINE_LAMBDA {
      if (!(conductance > 0) || network.is_own_unknown(other)) return;
      if (network.is_unknown(other)) {
        beside_ghosts(other - network.first_ghost) = pieces(node);
      } else {
        bits |= anchored | (other < network.first_fixed ? 1U << face : 0);
      }
    });
    if (bits != 0 && (contacts(pieces(node)) & bits) != bits) Kokkos::atomic_fetch_or(&contacts(pieces(node)), bits);
  }
};

struct FindSpans {
  using Value = Totals<4>;  ///< the pieces that span each axis, and those that float
  Line<std::uint32_t> contacts;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& piece, Value& totals) const {
    for (int axis = 0; axis < 3; ++axis) totals.add(axis, (contacts(piece[2]) >> 2 * axis & 3U) == 3 ? 1 : 0);
    totals.add(3, contacts(piece[2]) == 0 ? 1 : 0);
  }
};

/// Counts the nodes that float in `places`, or lists them once that holds their places.
struct ListFloating {
  Line<Node> pieces;
  Line<std::uint32_t> contacts;
  Line<Node> places, nodes, piece_of;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index node) const {
    const bool floats = pieces(node) != no_group && contacts(pieces(node)) == 0;
    if (nodes.data() == nullptr) {
      places(node) = floats ? 1 : 0;
    } else if (floats) {
      nodes(places(node)) = static_cast<Node>(node);
      piece_of(places(node)) = pieces(node);
    }
  }
};

struct SumPieces {
  static constexpr Index run = 64;
  Line<Node> nodes, piece_of;
  Line<double> values, sums;
  bool without_signs;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index thread) const {
    const Index end = lesser(static_cast<Index>(nodes.size()), (thread + 1) * run);
    double sum = 0;
    for (Index i = thread * run; i < end; ++i) {
      const double value = values.data() != nullptr ? values(nodes(i)) : 1;
      sum += without_signs ? std::abs(value) : value;
      if (i + 1 < end && piece_of(i + 1) == piece_of(i)) continue;
      Kokkos::atomic_add(&sums(piece_of(i)), sum);
      sum = 0;
    }
  }
};

struct Spread {
  Line<Node> nodes, piece_of;
  Line<double> sums, whole_weights, weights, target;
  double factor;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i) const {
    const double weight = weights.data() != nullptr ? weights(nodes(i)) : 1;
    target(nodes(i)) += factor * weight * (sums(piece_of(i)) / whole_weights(piece_of(i)));
  }
};

struct Set {
  Line<Node> nodes;
  Line<double> target;
  double value;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i) const { target(nodes(i)) = value; }
};

struct NetParts {
  Line<Node> nodes, piece_of;
  Line<double> sums, without_signs, sizes, parts;
  double precision, noise;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i) const {
    const Node piece = piece_of(i);
    const double net = std::abs(sums(piece));
    parts(nodes(i)) = net > precision * without_signs(piece) + noise * sizes(piece) ? net / without_signs(piece) : 0;
  }
};

/// Each unknown's root on this rank.
List<Node> roots_of(const FiniteVolumes& volumes) {
  const Network network(volumes);
  const List<Node> roots = volumes.resources.list<Node>(network.end);
  on_nodes("tessella::solve::sets", volumes.resources, network.end, MakeSets{line(roots), network});
  for (int axis = 2; axis >= 0; --axis) {
    if (network.steps[axis] == 0) continue;
    on_cells("tessella::solve::unite", volumes.resources, volumes.own, UniteAlongAxis{network, {line(roots)}, axis});
    on_nodes("tessella::solve::flatten", volumes.resources, network.first_ghost - network.first_unknown,
             Flatten{{line(roots)}, network.first_unknown});
  }
  return roots;
}

Seams seams_of(const FiniteVolumes& volumes, const List<Node>& pieces, const List<Node>& beside_ghosts) {
  const Resources& resources = volumes.resources;
  if (resources.comm().alone()) return {};
  const NodeHalo& halo = volumes.map.halo;
  halo.fill(pieces);
  const std::vector<Node> own = resources.downloaded(beside_ghosts);
  const std::vector<Node> remote = resources.downloaded(pieces, halo.first_ghost(), halo.end());
  std::vector<Seams::Link> links;
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (own[i] != no_group)
      links.push_back({Seams::piece(resources.comm().rank(), own[i]), Seams::piece(halo.ghosts()[i].rank, remote[i])});
  }
  return {resources.space(), resources.comm(), std::move(links)};
}

}  // namespace

Regions::Regions(const FiniteVolumes& volumes) : resources_(volumes.resources) {
  if (volumes.reactions.size == 0 && volumes.reaction > 0) return;
  const Network network(volumes);
  const List<Node> pieces = roots_of(volumes);
  pieces_ = number_groups(resources_, pieces, network.first_ghost);
  const auto contacts = resources_.filled<std::uint32_t>(pieces_, 0);
  const List<Node> beside_ghosts = resources_.filled(network.end - network.first_ghost, no_group);
  on_cells("tessella::solve::contacts", resources_, volumes.own,
           FindContacts{network, line(pieces), line(contacts), line(beside_ghosts)});
  seams_ = seams_of(volumes, pieces, beside_ghosts);
  seams_.all_reduce(contacts.data(), std::bit_or());

  const auto [counts] = totals("tessella::solve::spans", resources_, contacts.array().box, FindSpans{line(contacts)});
  for (int axis = 0; axis < 3; ++axis) spans_[axis] = counts[axis] > 0;
  any_floats_ = counts[3] > 0;
  if (!any_floats_) return;
  const List<Node> places = resources_.list<Node>(network.first_ghost);
  const auto list_floating = [&] {
    on_nodes("tessella::solve::floating", resources_, places.size,
             ListFloating{line(pieces), line(contacts), line(places), line(nodes_), line(piece_of_)});
  };
  list_floating();
  nodes_ = resources_.list<Node>(starts_from_counts(resources_, places));
  piece_of_ = resources_.list<Node>(nodes_.size);
  list_floating();
}

Vector Regions::sums(const Vector& values, bool without_signs) const {
  Vector sums = resources_.filled(pieces_, 0.0);
  on_nodes("tessella::solve::region_sums", resources_, ceil_div(nodes_.size, SumPieces::run),
           SumPieces{line(nodes_), line(piece_of_), line(values), line(sums), without_signs});
  seams_.all_reduce(sums.data(), std::plus());
  return sums;
}

void Regions::spread(const Vector& values, double factor, const Vector& target, const Vector& weights) const {
  if (!any_floats_) return;
  const Vector value_sums = sums(values);
  const Vector weight_sums = sums(weights);
  on_nodes(
      "tessella::solve::spread", resources_, nodes_.size,
      Spread{line(nodes_), line(piece_of_), line(value_sums), line(weight_sums), line(weights), line(target), factor});
}

void Regions::set(const Vector& target, double value) const {
  on_nodes("tessella::solve::set", resources_, nodes_.size, Set{line(nodes_), line(target), value});
}

void Regions::net_parts(const Vector& values, double precision, double noise, const Vector& parts) const {
  const Vector net = sums(values);
  const Vector gross = sums(values, true);
  const Vector sizes = sums({});
  on_nodes("tessella::solve::net_parts", resources_, nodes_.size,
           NetParts{line(nodes_), line(piece_of_), line(net), line(gross), line(sizes), line(parts), precision, noise});
}

}  // namespace tessella::detail::solver
