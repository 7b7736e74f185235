#include "tessella/distributed/detail/pieces.hpp"

#include "tessella/core/tiles.hpp"

namespace tessella::detail {
namespace {

/// A piece with shorter rows is turned, so that its kernels have long ones.
constexpr Index shortest_row = 32;

Order order_of(const Index3& shape, const Order& order) {
  return memory_order(packed_array(nullptr, Type::uint8, 3, {{}, shape}, order));
}

Piece gathered_piece(const Cutting& cutting, const Box3& out) {
  Piece piece{{cutting.shape}, {}, {}, out, true};
  Placement& place = piece.placement;
  const Box3 read = widened(out, cutting.halo.width);
  for (int axis = 0; axis < 3; ++axis) {
    const Index length = cutting.shape[axis];
    const Index begin = read.begin[axis];
    const Index end = read.end[axis];
    if (cutting.halo.periodic[axis] && (begin < 0 || end > length)) {
      piece.shape[axis] = lesser(end - begin, length);
      place.seam[axis] = begin < 0 ? end : end - length;
      place.jump[axis] = length - piece.shape[axis];
    } else {
      place.origin[axis] = greater<Index>(begin, 0);
      piece.shape[axis] = lesser(end, length) - place.origin[axis];
    }
  }
  const auto& [outer, middle, inner] = cutting.order.logical;
  const bool turns = piece.shape[inner] < lesser(shortest_row, lesser(piece.shape[middle], cutting.shape[inner]));
  piece.order = order_of(piece.shape, turns ? Order{{inner, outer, middle}} : cutting.order);
  return piece;
}

/// The cells of the block that read no other, and are regular.
Box3 interior_of(const Cutting& cutting, const Box3& block) {
  Box3 inner = block;
  for (int axis = 0; axis < 3; ++axis) {
    const Index width = cutting.halo.width[axis];
    const Index length = block.extent(axis);
    const Index step = axis == cutting.order.logical[2] ? cutting.row_alignment : 1;
    const bool is_cut = length != cutting.shape[axis];
    const bool periodic = cutting.halo.periodic[axis];
    const Index low = greater(is_cut && (periodic || block.begin[axis] > 0) ? width : 0,
                              cutting.regular.begin[axis] - block.begin[axis]);
    const Index high = greater(is_cut && (periodic || block.end[axis] < cutting.shape[axis]) ? width : 0,
                               block.end[axis] - cutting.regular.end[axis]);
    inner.begin[axis] += round_up(low, step);
    if (high > 0) inner.end[axis] = block.begin[axis] + (length - high) / step * step;
  }
  return inner;
}

}  // namespace

std::vector<Piece> Cutting::pieces(const Box3& out, const Box3& block) const {
  if (out.empty()) return {};
  const Piece all = gathered_piece(*this, out);
  const Box3 inner = intersection(out, interior_of(*this, block));
  if (inner.empty()) return {all};

  std::vector<Piece> parts{{{shape, block.begin}, block.extents(), order_of(block.extents(), order), inner, false}};
  Index gathered = 0;
  for (const Box3& border : outside_of(order(out), order(inner)))
    gathered += volume(parts.emplace_back(gathered_piece(*this, order.inverse()(border))).shape);
  // Around a thin interior, the borders would together be larger than one piece for all.
  return gathered < volume(all.shape) ? parts : std::vector{all};
}

}  // namespace tessella::detail
