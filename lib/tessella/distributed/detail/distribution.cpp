#include "tessella/distributed/detail/distribution.hpp"
#include <utility>

namespace tessella::detail {

Exchange Distribution::to_boxes(const std::function<Box3(int)>& wanted, const Order& order) const {
  return {channel, order, std::bind_front(&Split::subdomain, split),
          [&](int rank) { return std::vector{BoxRequest{wanted(rank)}}; }};
}

Exchange Distribution::from_boxes(const std::function<Box3(int)>& held) const {
  return {channel, split.order, held, [&](int rank) { return std::vector{BoxRequest{split.subdomain(rank)}}; }};
}

void Distribution::move(const Array& from, int from_axis, const Array& to, int to_axis) const {
  Exchange(channel, split.order, std::bind_front(&Split::subdomain, split.along(from_axis)), [&](int rank) {
    return std::vector{BoxRequest{split.along(to_axis).subdomain(rank)}};
  }).run(from, to);
}

void Distribution::fill_margins(const Array& padded, bool periodic, const std::function<void()>& meanwhile) const {
  const int axis = split.axis;
  const Index width = own().begin[axis] - padded.box.begin[axis];
  Exchange(channel, split.order, std::bind_front(&Split::subdomain, split), [&](int rank) {
    std::vector<BoxRequest> requests;
    Box3 low = split.subdomain(rank);
    Box3 high = low;
    if (low.empty()) return requests;
    low.end[axis] = std::exchange(low.begin[axis], low.begin[axis] - width);
    high.begin[axis] = std::exchange(high.end[axis], high.end[axis] + width);
    for (const Box3& margin : {low, high}) add_with_images(requests, {margin}, split, periodic);
    return requests;
  }).run({&padded, 1}, {&padded, 1}, meanwhile);
}

void add_with_images(std::vector<BoxRequest>& requests, const BoxRequest& request, const Split& split, bool periodic) {
  for (const Index turns : {-1, 0, 1}) {
    if (turns == 0 || periodic) requests.emplace_back(request).shift[split.axis] = turns * split.shape[split.axis];
  }
}

}  // namespace tessella::detail
