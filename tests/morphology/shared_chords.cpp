#include "tessella/morphology/detail/flat/shared_chords.hpp"

#include "trials.hpp"

namespace tessella::test {
namespace {

void expect_shared(Trials& trials, const ElementSpec& element, int rank, const Index3& shape, Type type) {
  const Morphology what = trials.single(element, rank, type);
  trials.expect(with_spikes(trials.random, rank, shape, type, what), type, what, {Kernels::shared_chords});
}

TEST(SharedChords, ABallTakesEachPlaneOnce) {
  const SharedChords shared =
      share_chords(Window({ElementSpec::Kind::ball, 10.0}, 3, Type::uint8)).value_or(SharedChords{});
  std::vector<Index> planes;
  for (const Level& level : shared.levels) {
    EXPECT_EQ(level.extends, !planes.empty());
    planes.insert(planes.end(), level.planes.begin(), level.planes.end());
  }
  EXPECT_EQ(planes.size(), 21);
  EXPECT_EQ(shared.chords.size(), 105);
}

TEST(SharedChords, BallsDiamondsAndBoxes) {
  Trials trials(13);
  trials.most_portable_cells = 0;
  for_ranks_and_types(6, [&](int rank, Type type) {
    auto [shape, sides] = small_sides(trials.random, rank);
    if (trials.random.chance(0.4)) shape[2] = round_up(shape[2], 16);
    const Index3 radii = trials.random.shape(rank, {4, 4, 6});
    const ElementSpec round{
        trials.random.pick<ElementSpec::Kind>({ElementSpec::Kind::ball, ElementSpec::Kind::diamond}),
        Trials::per_axis(radii, rank)};
    if (rank == 3 && trials.random.chance(0.5)) sides[0] += 7;
    expect_shared(trials, round, rank, shape, type);
    expect_shared(trials, trials.box(sides, rank), rank, shape, type);
  });
  EXPECT_TRUE(trials.used("shared chords on bits"));
}

TEST(SharedChords, SeveralTilesAndBatchesOfLevels) {
  Trials trials(14);
  for (const Type type : {Type::boolean, Type::uint8, Type::int16, Type::float32, Type::float64}) {
    expect_shared(trials, {ElementSpec::Kind::ball, 2.5}, 3, {4, 110, type == Type::boolean ? 1100 : 300}, type);
    expect_shared(trials, {ElementSpec::Kind::ball, std::vector{10.0, 7.0, 3.0}}, 3, {14, 20, 130}, type);
    expect_shared(trials, {ElementSpec::Kind::ball, std::vector{3.0, 19.0}}, 2, {1, 120, 400}, type);
  }
}

TEST(SharedChords, ShallowBallsThroughManyPlanes) {
  Trials trials(19);
  trials.most_portable_cells = 0;
  for_ranks_and_types(1, [&](int turn, Type type) {
    const Index row = trials.random.chance(0.5) ? 48 : 45;
    expect_shared(trials, {ElementSpec::Kind::ball, std::vector{turn + 1.0, 1.0, 2.0}}, 3, {600, 3, row}, type);
  });
}

TEST(SharedChords, FootprintsWithRepeatedPlanes) {
  Trials trials(15);
  trials.most_portable_cells = 0;
  for_ranks_and_types(1, [&](int /*rank*/, Type type) {
    Cells members(3, {7, 4, 6});
    each_cell(members.box(), [&](const Index3& cell) {
      members[cell] = cell[0] > 3 ? members[{6 - cell[0], cell[1], cell[2]}] : (trials.random.chance(0.6) ? 1 : 0);
    });
    const ElementSpec element{.kind = ElementSpec::Kind::cells, .footprint = std::make_shared<SmallArray>(members)};
    expect_shared(trials, element, 3, trials.random.shape(3, {12, 12, 60}), type);
  });
  EXPECT_TRUE(trials.used("shared chords"));
}

TEST(SharedChords, Differences) {
  Trials trials(16);
  for_ranks_and_types(1, [&](int /*rank*/, Type type) {
    Morphology what = trials.single({ElementSpec::Kind::ball, 2.0}, 3, type);
    what.morph = trials.random.pick<Morph>({Morph::white_tophat, Morph::black_tophat});
    what.reflect_element = true;
    trials.expect(trials.random.cells(3, trials.random.shape(3, {8, 9, 150}), type), type, what,
                  {Kernels::shared_chords});
  });
}

}  // namespace
}  // namespace tessella::test
