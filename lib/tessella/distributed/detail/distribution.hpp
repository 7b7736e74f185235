#pragma once

#include "tessella/core/detail/grid/partition.hpp"
#include "tessella/distributed/detail/exchange.hpp"

namespace tessella::detail {

/// One grid on the ranks of a run.
class Distribution final : public Partition {
 public:
  Distribution(const Channel& given_channel, const Index3& shape, const Order& order)
      : Partition({shape, order, given_channel.comm.size()}, given_channel.comm.rank()), channel(given_channel) {}

  /// From the subdomains to the box that each rank wants, which arrives in memory order `order`.
  Exchange to_boxes(const std::function<Box3(int)>& wanted, const Order& order) const;
  /// To the subdomains from the box that each rank holds.
  Exchange from_boxes(const std::function<Box3(int)>& held) const;

  void move(const Array& from, int from_axis, const Array& to, int to_axis) const override;
  void fill_margins(const Array& padded, bool periodic, const std::function<void()>& meanwhile) const override;
  void all_reduce(std::span<double> numbers) const override { channel.comm.all_reduce(numbers); }
  std::vector<Index> all_gather(const std::vector<Index>& list) const override { return channel.comm.all_gather(list); }

  Channel channel;
};

/// Requests `request.box`, and, with `periodic`, those of its cells that lie beyond the split axis's ends.
void add_with_images(std::vector<BoxRequest>& requests, const BoxRequest& request, const Split& split, bool periodic);

}  // namespace tessella::detail
