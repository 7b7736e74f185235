#include "tessella/solve/detail/lists/node_halo.hpp"

#include <algorithm>

#include "tessella/distributed/detail/messages/route.hpp"
#include "tessella/solve/detail/lists/kernels.hpp"
#include "tessella/solve/detail/lists/numbering.hpp"

namespace tessella::detail::solver {
namespace {

template <class T>
struct Pack {
  Line<T> items;
  Line<Node> nodes;
  T* packed;
  bool unpacks;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i) const {
    unpacks ? items(nodes(i)) = packed[i] : packed[i] = items(nodes(i));
  }
};

}  // namespace

NodeHalo::NodeHalo(const Resources& resources, Node first_ghost, std::vector<RemoteNode> ghosts)
    : resources_(resources), first_ghost_(first_ghost), ghosts_(std::move(ghosts)) {
  countable(first_ghost + std::ssize(ghosts_));
  std::vector<int> owners;
  std::vector<RemoteNode> requests, places;
  for (const RemoteNode& ghost : ghosts_) {
    places.push_back({ghost.rank, first_ghost + static_cast<Node>(owners.size())});
    owners.push_back(ghost.rank);
    requests.push_back({resources.comm().rank(), ghost.node});
  }
  sent_ = traffic_of(Route(resources.comm(), owners).send(requests));
  std::sort(places.begin(), places.end());
  received_ = traffic_of(places);
}

NodeHalo::Traffic NodeHalo::traffic_of(const std::vector<RemoteNode>& by_peer) const {
  std::vector<Node> nodes;
  std::vector<Message> messages;
  for (const auto& [peer, node] : by_peer) {
    if (messages.empty() || messages.back().peer != peer) messages.push_back({peer, std::ssize(nodes), 0});
    ++messages.back().count;
    nodes.push_back(node);
  }
  return {resources_.uploaded(nodes), messages};
}

template <class T>
void NodeHalo::fill(const List<T>& items) const {
  const Index sent = sent_.nodes.size;
  const Index received = received_.nodes.size;
  if (sent + received == 0) return;
  const Channel& channel = resources_.channel();
  const Space& space = channel.space;
  const std::size_t bytes = (sent + received) * sizeof(T);
  T* const packed = reinterpret_cast<T*>(channel.buffer(bytes));
  T* const wire = channel.stages() ? reinterpret_cast<T*>(channel.pinned_buffer(bytes)) : packed;

  on_nodes("tessella::solve::pack", resources_, sent, Pack<T>{line(items), line(sent_.nodes), packed, false});
  if (wire != packed) space.download(wire, packed, sent * sizeof(T));
  if (space.on_device()) space.fence();  // MPI knows nothing of the stream
  for (const Message& message : received_.messages)
    channel.comm.transport().receive(message.peer, wire + sent + message.first, message.count * sizeof(T));
  for (const Message& message : sent_.messages)
    channel.comm.transport().send(message.peer, wire + message.first, message.count * sizeof(T));
  channel.bytes_sent() += static_cast<double>(sent * sizeof(T));
  channel.comm.wait_after({});
  if (wire != packed) space.upload(packed + sent, wire + sent, received * sizeof(T));
  on_nodes("tessella::solve::unpack", resources_, received,
           Pack<T>{line(items), line(received_.nodes), packed + sent, true});
}

template void NodeHalo::fill(const List<double>&) const;
template void NodeHalo::fill(const List<Node>&) const;

NodeHalo NodeHalo::of_groups(const List<Node>& groups, Node count) const {
  fill(groups);
  std::vector<Node> own = resources_.downloaded(groups, first_ghost_, end());
  std::vector<RemoteNode> distinct;
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (own[i] != no_group) distinct.push_back({ghosts_[i].rank, own[i]});
  }
  std::sort(distinct.begin(), distinct.end());
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  for (std::size_t i = 0; i < own.size(); ++i) {
    const auto found = std::lower_bound(distinct.begin(), distinct.end(), RemoteNode{ghosts_[i].rank, own[i]});
    if (own[i] != no_group) own[i] = count + static_cast<Node>(found - distinct.begin());
  }
  resources_.space().upload(groups.data() + first_ghost_, own.data(), own.size() * sizeof(Node));
  return {resources_, count, std::move(distinct)};
}

}  // namespace tessella::detail::solver
