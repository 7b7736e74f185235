#pragma once

#include <array>
#include <vector>

#include "tessella/core/box.hpp"
#include "tessella/distributed/detail/messages/communicator.hpp"

namespace tessella::detail {

/// Takes each item of a list on the host to a rank of its own, and an answer back. All its calls are collective.
class Route {
 public:
  Route(Communicator comm, const std::vector<int>& destinations);

  /// The items that come to this rank: the lowest sender's first, and each sender's in their order.
  template <class T>
  std::vector<T> send(std::vector<T> items) const {
    if (comm_.alone()) return items;
    std::vector<T> sorted(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) sorted[places_[i]] = items[i];
    return moved(sorted, sent_, received_);
  }
  /// Takes an answer for each item that came, and returns one for each that went.
  template <class T>
  std::vector<T> reply(const std::vector<T>& answers) const {
    if (comm_.alone()) return answers;
    const std::vector<T> sorted = moved(answers, received_, sent_);
    std::vector<T> own(sorted.size());
    for (std::size_t i = 0; i < own.size(); ++i) own[i] = sorted[places_[i]];
    return own;
  }

 private:
  /// Where each rank's items begin in a list, and then its end.
  using Starts = std::vector<Index>;

  template <class T>
  std::vector<T> moved(const std::vector<T>& items, const Starts& from, const Starts& to) const {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> arrived(to.back());
    move(reinterpret_cast<const std::byte*>(items.data()), from, reinterpret_cast<std::byte*>(arrived.data()), to,
         sizeof(T));
    return arrived;
  }
  void move(const std::byte* items, const Starts& from, std::byte* arrived, const Starts& to, Index item_bytes) const;

  Communicator comm_;
  std::vector<Index> places_;  ///< of the items, once they are sorted by destination
  Starts sent_, received_;
};

struct Weighted {
  std::array<std::uint64_t, 2> key;
  Index weight;
};

/// For each item, the weight of all ranks' items with a lesser key. No two keys are equal. The items are dealt out by
/// regular samples (Shi and Schaeffer, "Parallel sorting by regular sampling", 1992), so no rank holds them all.
std::vector<Index> weights_before(const Communicator& comm, const std::vector<Weighted>& items);

}  // namespace tessella::detail
