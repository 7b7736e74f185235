// Decompositions, and how a rank's work is cut. No rank has to run for these.
#include "tessella/distributed/detail/pieces.hpp"

#include <algorithm>

#include "grids.hpp"

namespace tessella::test {
namespace {

void expect_tiling(const Box3& whole, const std::vector<Box3>& boxes) {
  Cells seen(3, whole.extents());
  for (const Box3& box : boxes) {
    ASSERT_TRUE(box.empty() || intersection(box, whole) == box);
    each_cell(box, [&](const Index3& cell) { ++seen[cell - whole.begin]; });
  }
  EXPECT_EQ(std::ranges::count(seen.values, 1), whole.size());
}

TEST(Decomposition, BlocksTileTheGrid) {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const Index3 shape = random.shape(static_cast<int>(random.between(1, 3)), {9, 9, 9});
    const auto ranks = static_cast<int>(random.between(1, 40));
    const Decomposition blocks = Decomposition::fastest(shape, random.placement().order, ranks, trial % 4 - 1);
    EXPECT_EQ(volume(blocks.counts()), ranks);
    EXPECT_TRUE(trial % 4 == 0 || !blocks.cuts(trial % 4 - 1));
    std::vector<Box3> boxes(ranks);
    for (int rank = 0; rank < ranks; ++rank) boxes[rank] = blocks.block(rank);
    expect_tiling({{}, shape}, boxes);
    EXPECT_TRUE(blocks.matches({shape, {}, boxes}));
  }
}

TEST(Decomposition, SlabsServeFewRanksOnly) {
  const auto counts = [](const Index3& shape, int ranks, const Order& order = {}) {
    return shape_text(Decomposition::fastest(shape, order, ranks).counts(), 3);
  };
  EXPECT_EQ(counts({512, 512, 512}, 2), "(2, 1, 1)");
  EXPECT_EQ(counts({512, 512, 512}, 2, {{2, 1, 0}}), "(1, 1, 2)");
  EXPECT_EQ(counts({3, 8192, 8192}, 4)[1], '1');
  EXPECT_EQ(counts({8192, 8192, 8192}, 4096).find(" 1)"), std::string::npos);
}

/// Each cell that a piece reads lies where the piece's own faces lead, and has been requested.
void expect_reads_are_served(const Cutting& cutting, const Piece& piece, const Box3& block) {
  BoxRequests requests;
  request_with_halo(piece.out, cutting.halo, cutting.shape, requests);
  const Index3 to_piece = piece.box().begin - piece.out.begin;
  each_cell(widened(piece.out, cutting.halo.width), [&](Index3 cell) {
    Index3 local = cell + to_piece;
    for (int axis = 0; axis < 3; ++axis) {
      const Rule rule = cutting.halo.periodic[axis] ? Rule::periodic : Rule::mirror;
      cell[axis] = AxisEdges{cutting.shape[axis], 0, 0, rule, rule}.fold(cell[axis]).index;
      local[axis] = AxisEdges{piece.shape[axis], 0, 0, rule, rule}.fold(local[axis]).index;
    }
    ASSERT_TRUE(piece.placement.global(local) == cell);
    const auto brings = [&](const BoxRequest& request) { return request.box.contains(cell - request.shift); };
    ASSERT_TRUE(piece.gathered ? std::ranges::any_of(requests, brings) : block.contains(cell));
    ASSERT_TRUE(may_reach(piece.out, cutting.halo.width, cutting.shape, {cell, cell + Index3{1, 1, 1}}));
  });
}

TEST(Pieces, EachIsASmallGridWithTheWholeOnesFaces) {
  Random random(2);
  int with_borders = 0;
  for (int trial = 0; trial < 300; ++trial) {
    Cutting cutting{random.shape(3, {24, 24, 60}), random.placement().order, {}, random.pick<Index>({1, 4}), {}};
    for (int axis = 0; axis < 3; ++axis) {
      cutting.regular.begin[axis] = random.pick<Index>({0, 0, 0, 1});
      cutting.regular.end[axis] = cutting.shape[axis] - random.pick<Index>({0, 0, 0, 2});
      cutting.halo.width[axis] = random.pick<Index>({0, 1, 1, 1, 2, 7});
      cutting.halo.periodic[axis] = cutting.halo.width[axis] > 0 && random.chance(0.5);
    }
    const Box3 block = intersection(grown(random.piece({{}, cutting.shape}), trial % 8), {{}, cutting.shape});
    std::vector<Box3> computed;
    for (const Piece& piece : cutting.pieces(block, block)) {
      computed.push_back(piece.out);
      expect_reads_are_served(cutting, piece, block);
    }
    expect_tiling(block, computed);
    with_borders += computed.size() > 1 ? 1 : 0;
  }
  EXPECT_GT(with_borders, 10);
}

}  // namespace
}  // namespace tessella::test
