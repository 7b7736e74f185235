#include "tessella/regions/detail/components/seams.hpp"

#include <algorithm>
#include <utility>

// Hooking and pointer jumping (Shiloach and Vishkin, "An O(log n) parallel connectivity algorithm", 1982), with each
// piece's parent on the rank that holds the piece. So a spiral through many blocks takes few rounds.
namespace tessella::detail {
namespace {

template <class T>
std::vector<T> distinct(std::vector<T> items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
  return items;
}

Index place_in(const std::vector<Index>& sorted, Index item) {
  return std::ranges::lower_bound(sorted, item) - sorted.begin();
}

Route to_holders(const Communicator& comm, const std::vector<Index>& pieces) {
  std::vector<int> ranks(pieces.size());
  std::ranges::transform(pieces, ranks.begin(), [](Index piece) { return piece >> Seams::number_bits; });
  return {comm, ranks};
}

std::vector<Index> ends_of(const std::vector<Seams::Link>& links) {
  std::vector<Index> ends;
  for (const Seams::Link& link : links) ends.insert(ends.end(), link.begin(), link.end());
  return ends;
}

struct Forest {
  const Communicator& comm;
  std::vector<Index> pieces;  ///< this rank's, ascending
  std::vector<Index> parents = pieces;

  /// For pieces of any rank.
  std::vector<Index> parents_of(std::vector<Index> wanted) const {
    const std::vector<Index> asked = distinct(wanted);
    const Route route = to_holders(comm, asked);
    std::vector<Index> answers = route.send(asked);
    for (Index& piece : answers) piece = parents[place_in(pieces, piece)];
    answers = route.reply(answers);
    for (Index& piece : wanted) piece = answers[place_in(asked, piece)];
    return wanted;
  }

  /// The links between different trees, from the greater root to the lesser.
  std::vector<Seams::Link> between_roots(const std::vector<Seams::Link>& links) const {
    const std::vector<Index> roots = parents_of(ends_of(links));
    std::vector<Seams::Link> open;
    for (std::size_t i = 0; i < roots.size(); i += 2) {
      if (roots[i] != roots[i + 1]) open.push_back({greater(roots[i], roots[i + 1]), lesser(roots[i], roots[i + 1])});
    }
    return distinct(std::move(open));
  }

  void hook(const std::vector<Seams::Link>& links) {
    std::vector<Index> hooked(links.size());
    std::ranges::transform(links, hooked.begin(), [](const Seams::Link& link) { return link[0]; });
    for (const auto& [root, other] : to_holders(comm, hooked).send(links)) {
      Index& parent = parents[place_in(pieces, root)];
      parent = lesser(parent, other);
    }
  }

  void flatten() {
    for (std::vector<Index> before; comm.any(before != parents);) before = std::exchange(parents, parents_of(parents));
  }
};

}  // namespace

Seams::Seams(const Space& space, const Communicator& comm, std::vector<Link> links) : space_(space) {
  links = distinct(std::move(links));
  const std::vector<Index> ends = distinct(ends_of(links));
  Forest forest{comm, distinct(to_holders(comm, ends).send(ends))};
  for (links = forest.between_roots(links); comm.any(!links.empty()); links = forest.between_roots(links)) {
    forest.hook(links);
    forest.flatten();
  }
  roots_ = to_roots_.emplace(to_holders(comm, forest.parents)).send(forest.parents);
  for (Index& root : roots_) root = place_in(forest.pieces, root);
  for (const Index own : forest.pieces) numbers_.push_back(own - piece(comm.rank(), 0));
}

}  // namespace tessella::detail
