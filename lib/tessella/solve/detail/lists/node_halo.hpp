#pragma once

#include "tessella/solve/detail/lists/lists.hpp"

namespace tessella::detail::solver {

/// A node, by the number that its own rank has for it.
struct RemoteNode {
  int rank;
  Node node;

  bool operator==(const RemoteNode& other) const { return rank == other.rank && node == other.node; }
  bool operator<(const RemoteNode& other) const { return rank != other.rank ? rank < other.rank : node < other.node; }
};

/// Ghost nodes stand for other ranks' nodes, and come last in a list. All ranks make the same calls in the same order.
class NodeHalo {
 public:
  NodeHalo() = default;
  NodeHalo(const Resources& resources, Node first_ghost, std::vector<RemoteNode> ghosts);

  Node first_ghost() const { return first_ghost_; }
  /// The size of a list with ghosts.
  Node end() const { return first_ghost_ + static_cast<Node>(ghosts_.size()); }
  const std::vector<RemoteNode>& ghosts() const { return ghosts_; }

  /// Gives the ghosts their nodes' items, which are doubles or Nodes.
  template <class T>
  void fill(const List<T>& items) const;
  /// The halo of `count` groups of the nodes. `groups` has each own node's, or `no_group`, and gets each ghost's.
  NodeHalo of_groups(const List<Node>& groups, Node count) const;

 private:
  struct Message {
    int peer;
    Index first, count;
  };
  /// Nodes in the order in which they travel.
  struct Traffic {
    List<Node> nodes;
    std::vector<Message> messages;
  };

  Traffic traffic_of(const std::vector<RemoteNode>& by_peer) const;

  Resources resources_;
  Node first_ghost_ = 0;
  std::vector<RemoteNode> ghosts_;
  Traffic sent_, received_;
};

}  // namespace tessella::detail::solver
