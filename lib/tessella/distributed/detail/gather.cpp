#include "tessella/distributed/detail/gather.hpp"

#include <algorithm>

namespace tessella::detail {
namespace {

Cutting cutting_of(const Distribution& grid, const std::vector<HaloInput>& inputs, const std::optional<Box3>& regular) {
  Cutting cutting{grid.shape(), grid.order(), {}, 1, regular.value_or(Box3{{}, grid.shape()})};
  for (const auto& [type, halo] : inputs) {
    for (int axis = 0; axis < 3; ++axis) {
      cutting.halo.width[axis] = greater(cutting.halo.width[axis], halo.width[axis]);
      cutting.halo.periodic[axis] |= halo.periodic[axis];
    }
    // A GPU's threads load packs of 16 bytes, or of four cells. To write a part of a 32-byte sector, it reads it first.
    if (grid.space().on_device())
      cutting.row_alignment = greater<Index>(cutting.row_alignment, std::clamp(32 / size_of(type), 4, 16));
  }
  return cutting;
}

/// The targets are numbered piece by piece, and input by input.
BoxRequests requests_of(const std::vector<Piece>& pieces, const std::vector<HaloInput>& inputs) {
  BoxRequests requests;
  int target = 0;
  for (const Piece& piece : pieces) {
    for (int source = 0; piece.gathered && source < std::ssize(inputs); ++source, ++target) {
      const std::size_t first = requests.size();
      request_with_halo(piece.out, inputs[source].halo, piece.placement.whole, requests);
      for (BoxRequest& request : std::span(requests).subspan(first)) {
        const Box3 global = shifted(request.box, request.shift);
        const Box3 local = piece.placement.local(global);
        request = {local, global.begin - local.begin, source, target};
      }
    }
  }
  return requests;
}

}  // namespace

Gather::Gather(const Distribution& grid, int rank, const std::vector<HaloInput>& inputs, const BoxOfRank& computed,
               Arena& arena, const std::optional<Box3>& regular) {
  const Cutting cutting = cutting_of(grid, inputs, regular);
  const int own = grid.comm().rank();
  pieces_ = cutting.pieces(computed(own), grid.own());
  for (const Piece& piece : pieces_) {
    for (const HaloInput& input : inputs) {
      const Array cells = piece.geometry(input.type, rank);
      piece.gathered ? borders_.push_back(arena.take(cells)) : interior_.push_back(cells);
    }
  }
  if (grid.comm().alone() && borders_.empty()) return;

  std::vector<Type> types;
  types.reserve(inputs.size());
  for (const HaloInput& input : inputs) types.push_back(input.type);
  const auto wanted = [&, here = grid.own()](int other) {
    const Box3 out = computed(other);
    if (other != own && !may_reach(out, cutting.halo.width, grid.shape(), here)) return BoxRequests();
    return requests_of(cutting.pieces(out, grid.block(other)), inputs);
  };
  exchange_.emplace(grid.channel(), grid.order(), types, grid.blocks(), wanted);
}

void Gather::run_pieces(std::span<const Array> blocks, std::byte* workspace,
                        const std::function<void(std::size_t, std::span<const Array>)>& work) const {
  own_ = interior_;
  for (std::size_t i = 0; i < own_.size(); ++i) own_[i].data = blocks[i].data;
  gathered_.clear();
  for (const Arena::Cells& border : borders_) gathered_.push_back(border.in(workspace));

  const std::size_t first_gathered = pieces_.empty() || pieces_[0].gathered ? 0 : 1;
  const auto interior = [&] {
    if (first_gathered == 1) work(0, own_);
  };
  exchange_ ? exchange_->run(blocks, gathered_, std::cref(interior)) : interior();
  for (std::size_t number = first_gathered; number < pieces_.size(); ++number)
    work(number, std::span(gathered_).subspan((number - first_gathered) * blocks.size(), blocks.size()));
}

}  // namespace tessella::detail
