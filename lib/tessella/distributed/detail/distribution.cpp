#include "tessella/distributed/detail/distribution.hpp"
#include <utility>

namespace tessella::detail {

Exchange Distribution::to_boxes(const std::function<Box3(int)>& wanted, const Order& order) const {
  return {post, order, std::bind_front(&Split::share, split),
          [&](int rank) { return std::vector{Wish{wanted(rank)}}; }};
}

Exchange Distribution::from_boxes(const std::function<Box3(int)>& held) const {
  return {post, split.order, held, [&](int rank) { return std::vector{Wish{split.share(rank)}}; }};
}

void Distribution::move(const Array& from, int from_axis, const Array& to, int to_axis) const {
  Exchange(post, split.order, std::bind_front(&Split::share, split.along(from_axis)), [&](int rank) {
    return std::vector{Wish{split.along(to_axis).share(rank)}};
  }).run(from, to);
}

void Distribution::fill_margins(const Array& padded, bool periodic, const std::function<void()>& meanwhile) const {
  const int axis = split.axis;
  const Index width = own().begin[axis] - padded.box.begin[axis];
  Exchange(post, split.order, std::bind_front(&Split::share, split), [&](int rank) {
    std::vector<Wish> wishes;
    Box3 low = split.share(rank);
    Box3 high = low;
    if (low.empty()) return wishes;
    low.end[axis] = std::exchange(low.begin[axis], low.begin[axis] - width);
    high.begin[axis] = std::exchange(high.end[axis], high.end[axis] + width);
    for (const Box3& margin : {low, high}) add_with_images(wishes, {margin}, split, periodic);
    return wishes;
  }).run({&padded, 1}, {&padded, 1}, meanwhile);
}

void add_with_images(std::vector<Wish>& wishes, const Wish& wish, const Split& split, bool periodic) {
  for (const Index turns : {-1, 0, 1}) {
    if (turns == 0 || periodic) wishes.emplace_back(wish).shift[split.axis] = turns * split.shape[split.axis];
  }
}

}  // namespace tessella::detail
