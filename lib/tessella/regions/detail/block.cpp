#include "tessella/regions/detail/block.hpp"

#include <utility>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/core/tiles.hpp"
#include "tessella/distributed/detail/halos.hpp"

namespace tessella::detail {
namespace {

Box3 with_ghosts(Box3 box, const RegionBlock& grid) {
  for (int axis = 0; axis < 3 && !box.empty(); ++axis) {
    if (grid.periodic[axis] || box.begin[axis] > 0) --box.begin[axis];
    if (grid.periodic[axis] || box.end[axis] < grid.shape[axis]) ++box.end[axis];
  }
  return box;
}

Exchange plan_ghosts(const RegionGrid& grid, Type type) {
  const RegionBlock& block = grid.block();
  const Halo halo{{1, 1, 1}, {block.periodic[0], block.periodic[1], block.periodic[2]}};
  const auto held = [&](int rank) { return grid.block_of(rank); };
  const auto wanted = [&](int rank) {
    BoxRequests requests;
    if (!may_reach(held(rank), halo.width, block.shape, block.own)) return requests;
    for (const Box3& shell : outside_of(with_ghosts(held(rank), block), held(rank)))
      request_images(shell, halo, block.shape, requests);
    return requests;
  };
  return {grid.distribution().channel(), Order{}, std::vector{type}, held, wanted};
}

}  // namespace

RegionGrid::RegionGrid(DistributionPtr distribution, int rank, const FaceRules& rules)
    : distribution_(std::move(distribution)), rank_(rank), block_() {
  if (has_rule(rules, Rule::ghosts)) fail("a region has no bound, so its reach goes beyond any ghost cells");
  const Index3& shape = distribution_->shape();
  block_.shape = order()(shape);
  block_.row_major = order()(Index3{shape[1] * shape[2], shape[2], 1});
  for (int axis = 0; axis < 3; ++axis) {
    const int logical = order().logical[axis];
    const bool wraps = rules[logical][0].rule == Rule::periodic;
    block_.periodic[axis] = wraps && shape[logical] > 1;
    block_.bounded[axis] = !wraps && logical >= 3 - rank;
  }
  block_.own = block_of(comm().rank());
  block_.padded = with_ghosts(block_.own, block_);
  block_.own_stride = own(Type::uint8).stride;
  block_.stride = padded(Type::uint8).stride;
  is_huge = with_ghosts({{}, block_.shape}, block_).size() >= highest<std::uint32_t>;
}

int RegionGrid::checked(int connectivity) const {
  if (connectivity < 1 || connectivity > rank_)
    fail("connectivity runs from 1 to the rank, which is ", rank_, ", but it is ", connectivity);
  return connectivity;
}

GhostExchange::GhostExchange(const RegionGrid& grid, Type type)
    : padded_(grid.padded(type)), exchange_(plan_ghosts(grid, type)) {}

int* Flag::cleared(const Space& space, std::byte* workspace) const {
  const int zero = 0;
  space.upload(part_.in(workspace), &zero, sizeof zero);
  return part_.in<int>(workspace);
}

bool Flag::is_set(const RegionGrid& grid, std::byte* workspace) const {
  int flag = 0;
  grid.space().download(&flag, part_.in(workspace), sizeof flag);
  return grid.comm().any(flag != 0);
}

}  // namespace tessella::detail
