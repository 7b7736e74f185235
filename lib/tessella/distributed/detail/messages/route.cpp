#include "tessella/distributed/detail/messages/route.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tessella::detail {
namespace {

constexpr Index message_bytes = Index{1} << 30;
constexpr std::size_t samples_each = 64;

std::vector<Index> starts_of(const std::vector<Index>& counts) {
  std::vector<Index> starts(counts.size() + 1);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  return starts;
}

/// Ranks that rise with the keys, and get about as many items each.
std::vector<int> ranks_by_key(const Communicator& comm, const std::vector<Weighted>& items) {
  const auto total = static_cast<std::size_t>(comm.sum(static_cast<double>(items.size())));
  const std::size_t step = 1 + total / (samples_each * comm.size());
  std::vector<decltype(Weighted::key)> samples;
  for (std::size_t i = 0; i < items.size(); i += step) samples.push_back(items[i].key);
  samples = comm.all_gather(samples);
  std::ranges::sort(samples);
  std::vector<int> ranks(items.size());
  std::ranges::transform(items, ranks.begin(), [&](const Weighted& item) {
    const Index place = std::ranges::lower_bound(samples, item.key) - samples.begin();
    return static_cast<int>(place * comm.size() / (std::ssize(samples) + 1));
  });
  return ranks;
}

}  // namespace

Route::Route(Communicator comm, const std::vector<int>& destinations) : comm_(std::move(comm)) {
  if (comm_.alone()) return;
  std::vector<Index> counts(comm_.size());
  for (const int rank : destinations) ++counts[rank];
  Starts next = sent_ = starts_of(counts);
  places_.reserve(destinations.size());
  for (const int rank : destinations) places_.push_back(next[rank]++);
  comm_.barrier();
  comm_.transport().all_to_all(counts);
  received_ = starts_of(counts);
}

void Route::move(const std::byte* items, const Starts& from, std::byte* arrived, const Starts& to,
                 Index item_bytes) const {
  const auto each_message = [&](const Starts& starts, const auto& post) {
    for (int peer = 0; peer < comm_.size(); ++peer) {
      const Index end = starts[peer + 1] * item_bytes;
      for (Index at = starts[peer] * item_bytes; at < end; at += message_bytes)
        post(peer, at, lesser(message_bytes, end - at));
    }
  };
  each_message(to, [&](int peer, Index at, Index bytes) { comm_.transport().receive(peer, arrived + at, bytes); });
  each_message(from, [&](int peer, Index at, Index bytes) { comm_.transport().send(peer, items + at, bytes); });
  comm_.wait_after({});
}

std::vector<Index> weights_before(const Communicator& comm, const std::vector<Weighted>& items) {
  const Route route(comm, ranks_by_key(comm, items));
  const std::vector<Weighted> share = route.send(items);
  std::vector<std::size_t> order(share.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return share[i].key; });
  std::vector<Index> before(share.size());
  Index sum = 0;
  for (const std::size_t i : order) before[i] = std::exchange(sum, sum + share[i].weight);
  const Index earlier = starts_of(comm.all_gather(std::vector{sum}))[comm.rank()];
  for (Index& weight : before) weight += earlier;
  return route.reply(before);
}

}  // namespace tessella::detail
