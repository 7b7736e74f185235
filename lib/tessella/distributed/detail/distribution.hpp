#pragma once

#include "tessella/core/detail/partition.hpp"
#include "tessella/distributed/detail/exchange.hpp"

namespace tessella::detail {

/// One grid on the ranks of a run.
class Distribution final : public Partition {
 public:
  Distribution(const Post& given_post, const Index3& shape, const Order& order)
      : Partition({shape, order, given_post.team.size()}, given_post.team.rank()), post(given_post) {}

  /// From the shares to the box that each rank wants, which arrives in memory order `order`.
  Exchange to_boxes(const std::function<Box3(int)>& wanted, const Order& order) const;
  /// To the shares from the box that each rank holds.
  Exchange from_boxes(const std::function<Box3(int)>& held) const;

  void move(const Array& from, int from_axis, const Array& to, int to_axis) const override;
  void fill_margins(const Array& padded, bool periodic, const std::function<void()>& meanwhile) const override;
  void add_up(std::span<double> numbers) const override { post.team.add_up(numbers); }
  std::vector<Index> joined(const std::vector<Index>& list) const override { return post.team.joined(list); }

  Post post;
};

/// Wishes for `wish.box`, and, with `periodic`, for those of its cells that lie beyond the split axis's ends.
void add_with_images(std::vector<Wish>& wishes, const Wish& wish, const Split& split, bool periodic);

}  // namespace tessella::detail
