#include <algorithm>

#include "tessella/core/tiles.hpp"

#include "grids.hpp"

namespace tessella::test {
namespace {

/// How often the boxes hold each cell of `box`; they must hold no other.
template <class Boxes>
Cells coverage(const Box3& box, const Boxes& boxes) {
  Cells counts(3, box.extents());
  for (const Box3& part : boxes) {
    EXPECT_TRUE(!part.empty() && intersection(part, box) == part);
    each_cell(intersection(part, box), [&](const Index3& cell) { ++counts[cell - box.begin]; });
  }
  return counts;
}

TEST(Tiles, HoldEachCellOnce) {
  Random random(41);
  for (int i = 0; i < 50; ++i) {
    const Box3 box = random.piece({{-9, -9, -9}, {9, 9, 9}});
    const Cells counts = coverage(box, Tiles<3>(box, random.shape(3, {7, 7, 30})));
    EXPECT_EQ(std::count(counts.values.begin(), counts.values.end(), 1), box.size());
  }
  EXPECT_EQ(Tiles<2>({{3, 0}, {3, 5}}, {2, 2}).size(), 0);
}

TEST(Tiles, EdgeAndInteriorMakeTheBox) {
  Random random(42);
  for (int i = 0; i < 50; ++i) {
    const Box3 box = random.piece({{-9, -9, -9}, {9, 9, 9}});
    const Index width = random.between(0, 3);
    const Cells counts = coverage(box, edge(box, width));
    each_cell(box, [&](const Index3& cell) {
      EXPECT_EQ(counts[cell - box.begin], interior(box, width).contains(cell) ? 0 : 1);
    });
  }
}

}  // namespace
}  // namespace tessella::test
