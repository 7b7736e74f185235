#include "grids.hpp"
#include "tessella/regions/detail/components/label.hpp"
#include "tessella/regions/detail/flood/flood.hpp"
#include "tessella/regions/detail/packing.hpp"

// The kernels for grids of 2^32 cells and more, on small ones.
namespace tessella::test {
namespace {

using PlanOnGrid = std::function<OperationPtr(const RegionGrid&)>;

Cells result_of(const Space& space, const Cells& mask, int inputs, Type type, bool is_huge, const PlanOnGrid& plan) {
  const Random::Placement left{{{2, 1, 0}}, {}, 1};
  const Resident in(space, mask, Type::boolean, left), out(space, mask, type, left);
  RegionGrid grid = grid_of(space, in.array(), Boundary().with(1, Boundary::periodic()));
  grid.is_huge = is_huge;
  const std::vector<Array> arrays(inputs, in.array());
  const OperationPtr operation = on_packed_arrays(grid, plan(grid), arrays, {&out.array(), 1});
  const Buffer workspace = space.allocate("workspace", operation->workspace_bytes());
  operation->run({arrays, {&out.array(), 1}, workspace.get()});
  return out.read();
}

TEST(WideIndices, GiveTheSameCells) {
  Random random(2);
  Cells mask(3, {70, 23, 19});
  for (long double& cell : mask.values) cell = random.chance(0.25) ? 1 : 0;
  Cells solid = mask;
  for (long double& cell : solid.values) cell = 1 - cell;
  for (const Space& space : spaces()) {
    const auto expect_same = [&](const Cells& cells, int inputs, Type type, const PlanOnGrid& plan) {
      const Cells narrow = result_of(space, cells, inputs, type, false, plan);
      EXPECT_FALSE(agree(narrow, cells));
      EXPECT_TRUE(agree(result_of(space, cells, inputs, type, true, plan), narrow));
    };
    for (const Type type : {Type::uint16, Type::uint64})
      expect_same(mask, 1, type, [&](const RegionGrid& grid) { return plan_label(grid, type, 1, false); });
    expect_same(solid, 1, Type::boolean,
                [](const RegionGrid& grid) { return plan_hole_filling(grid, Type::boolean, 1); });
    expect_same(mask, 2, Type::uint64, [](const RegionGrid& grid) {
      return plan_watershed(grid, {Type::boolean, Type::boolean, Type::uint64, 2, true});
    });
  }
}

TEST(WideIndices, BeginWhereThe32BitOnesEnd) {
  const auto is_huge = [](Index side) {
    const Array cells = packed_array(nullptr, Type::boolean, 2, {{}, {1, side, side}});
    return grid_of(Space::for_planning(Space::Kind::host), cells, {}).is_huge;
  };
  EXPECT_FALSE(is_huge(65535));
  EXPECT_TRUE(is_huge(65536));
  EXPECT_EQ(label_type({1, 65535, 65537}), Type::uint32);
  EXPECT_EQ(label_type({1, 65536, 65536}), Type::uint64);
}

}  // namespace
}  // namespace tessella::test
