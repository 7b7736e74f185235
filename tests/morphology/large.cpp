#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/arrays/detail/reduce/statistics.hpp"
#include "tessella/core/detail/gpu/device.hpp"
#include "trials.hpp"

namespace tessella::test {
namespace {

/// A volume of zeros with one cell set, and a volume for results.
struct OneCell {
  OneCell(const Space& given, Type type, Index side, const Index3& cell)
      : space(given),
        in(packed_array(nullptr, type, 3, {{}, {side, side, side}})),
        memory(space.allocate("tessella::test", 2 * aligned(in.bytes()))),
        out(in.with_data(memory.get() + aligned(in.bytes()))) {
    in.data = memory.get();
    fill_cells(space, in, 0);
    fill_cells(space, in.piece({cell, cell + Index3{1, 1, 1}}), 1);
  }

  Index non_zero(const Array& array) const {
    return statistics(space, array, nullptr, space.allocate("tessella::test", statistics_workspace(space)).get())
        .non_zero;
  }

  /// Returns the workspace.
  std::size_t dilate(const ElementSpec& element) const {
    const OperationPtr operation = plan_morphology({space, in, out, in.box.end}, {Morph::dilate, element});
    run_unary(*operation, in, out, space.allocate("tessella::test", operation->workspace_bytes()).get());
    return operation->workspace_bytes();
  }

  Space space;
  Array in;
  Buffer memory;
  Array out;
};

TEST(Large, MoreCellsThanAnIntCounts) {
  const Space space = spaces().front();
  if (available_memory(space) < std::size_t{5} << 30) GTEST_SKIP() << "this needs 5 GiB";
  const OneCell volume(space, Type::uint8, 1300, {1298, 1298, 1298});
  volume.dilate({ElementSpec::Kind::box, 3});
  EXPECT_EQ(volume.non_zero(volume.out), 27);
  volume.dilate({ElementSpec::Kind::ball, 1});
  EXPECT_EQ(volume.non_zero(volume.out), 7);
  copy_cells(space, volume.out.in_order({{2, 1, 0}}), volume.in);
  std::uint8_t last = 0;
  space.download(&last, volume.in.address({1299, 1298, 1298}), 1);
  EXPECT_EQ(last, 1);
  EXPECT_EQ(volume.non_zero(volume.in), 7);
}

TEST(Large, AWideBoxNeedsLittleMemory) {
  for (const Space& space : spaces()) {
    const OneCell volume(space, Type::uint8, 64, {32, 32, 32});
    EXPECT_LT(volume.dilate({ElementSpec::Kind::box, 31}),
              std::size_t{1 << 20} * (space.on_device() ? 1 : space.workers()));
    EXPECT_EQ(volume.non_zero(volume.out), 29791);
    volume.dilate({ElementSpec::Kind::box, 999'999'999});
    EXPECT_EQ(volume.non_zero(volume.out), 64 * 64 * 64);
  }
}

TEST(Large, ABallOfBoolKeepsItsCellsOnEveryPath) {
  for (const Space& space : spaces()) {
    for (const double radius : {10.0, 40.0}) {
      const OneCell volume(space, Type::boolean, 300, {150, 200, 250});
      const ElementSpec ball{ElementSpec::Kind::ball, radius};
      volume.dilate(ball);
      EXPECT_EQ(volume.non_zero(volume.out), Window(ball, 3, Type::boolean).count());
    }
  }
}

}  // namespace
}  // namespace tessella::test
