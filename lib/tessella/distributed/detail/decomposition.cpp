#include "tessella/distributed/detail/decomposition.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace tessella::detail {
namespace {

/// What a cell of a face costs, in cells of the block, for each axis in memory order. It is sent, received, gathered
/// and computed apart, and across the innermost axis each takes a cache line of its own.
constexpr double face_costs[3] = {24, 28, 56};

/// The idle ranks, then the work of the busiest. All is in memory order.
std::pair<Index, double> cost_of(const Index3& shape, const Index3& counts) {
  Index3 block{}, used{};
  for (int axis = 0; axis < 3; ++axis) {
    block[axis] = ceil_div(shape[axis], counts[axis]);
    used[axis] = lesser(counts[axis], shape[axis]);
  }
  double work = 1;
  for (int axis = 0; axis < 3; ++axis)
    work += face_costs[axis] * static_cast<double>(lesser<Index>(used[axis] - 1, 2)) / static_cast<double>(block[axis]);
  return {volume(counts) - volume(used), work * static_cast<double>(volume(block))};
}

std::vector<Index> divisors_of(Index number) {
  std::vector<Index> divisors;
  for (Index divisor = number; divisor > 0; --divisor) {
    if (number % divisor == 0) divisors.push_back(divisor);
  }
  return divisors;
}

}  // namespace

Decomposition::Decomposition(const Index3& shape, const Order& order, const Index3& counts)
    : shape_(shape), order_(order), counts_(counts) {}

Decomposition::Decomposition(const Index3& shape, const Order& order, std::vector<Box3> blocks)
    : shape_(shape), order_(order), given_(std::make_shared<const std::vector<Box3>>(std::move(blocks))) {
  for (int axis = 0; axis < 3; ++axis) {
    std::set<Index> begins;
    for (const Box3& block : *given_) {
      if (!block.empty()) begins.insert(block.begin[axis]);
    }
    counts_[axis] = std::ssize(begins);
  }
}

Decomposition Decomposition::fastest(const Index3& shape, const Order& order, int ranks, int whole) {
  const Index3 lengths = order(shape);
  const std::vector<Index> divisors = divisors_of(ranks);
  Index3 best{};
  for (const Index outer : divisors) {
    for (const Index middle : divisors) {
      if (ranks % (outer * middle) != 0) continue;
      const Index3 counts{outer, middle, ranks / (outer * middle)};
      if (whole >= 0 && order.inverse()(counts)[whole] > 1) continue;
      if (best == Index3{} || cost_of(lengths, counts) < cost_of(lengths, best)) best = counts;
    }
  }
  return {shape, order, order.inverse()(best)};
}

Decomposition Decomposition::slabs(const Index3& shape, const Order& order, int ranks, int axis) {
  Index3 counts{1, 1, 1};
  counts[axis] = ranks;
  return {shape, order, counts};
}

Box3 Decomposition::block(int rank) const {
  if (given_) return (*given_)[rank];
  Box3 box{};
  Index rest = rank;
  for (const int axis : {order_.logical[2], order_.logical[1], order_.logical[0]}) {
    const Index count = counts_[axis];
    const auto begin = [&](Index number) {
      return number * (shape_[axis] / count) + lesser(number, shape_[axis] % count);
    };
    box.begin[axis] = begin(rest % count);
    box.end[axis] = begin(rest % count + 1);
    rest /= count;
  }
  return box;
}

Index3 Decomposition::largest() const {
  return (given_ ? std::ranges::max(*given_, {}, &Box3::size) : block(0)).extents();
}

bool Decomposition::matches(const Decomposition& other) const {
  for (int rank = 0; rank < ranks(); ++rank) {
    if (!same_box(block(rank), other.block(rank))) return false;
  }
  return true;
}

}  // namespace tessella::detail
