#include "trials.hpp"

namespace tessella::test {
namespace {

Morphology rank_filter(Trials& trials, const ElementSpec& element, int rank, Type type) {
  Morphology what{Morph::percentile, element, trials.random.faces(rank, morphology_rules, type)};
  what.percentile = trials.random.pick<double>({50, 50, 50, 0, 100, 10, 99.5, -25, -100});
  return what;
}

TEST(RankFilters, EachKernelOnSmallWindows) {
  Trials trials(8);
  for_ranks_and_types(6, [&](int rank, Type type) {
    auto [shape, sides] = small_sides(trials.random, rank);
    if (rank == 1 && trials.random.chance(0.4)) sides[2] = 300;  // more than a byte can count
    const ElementSpec element = trials.random.chance(0.5) ? trials.box(sides, rank) : trials.footprint(sides, rank);
    trials.expect(trials.random.cells(rank, shape, type, trials.random.chance(0.3)), type,
                  rank_filter(trials, element, rank, type),
                  {Kernels::best, Kernels::direct, Kernels::bits, Kernels::sliding, Kernels::histograms});
  });
  EXPECT_TRUE(trials.used("selection by bits") && trials.used("sliding ranks") && trials.used("column histograms"));
}

TEST(RankFilters, NetworksOfEachSize) {
  Trials trials(11);
  for (const Type type : {Type::uint8, Type::int16, Type::float32, Type::float64}) {
    for (Index side = 1; side <= 27; ++side) {
      Morphology what = rank_filter(trials, trials.box({1, 1, side}, 1), 1, type);
      what.percentile = 50;
      trials.expect(trials.random.cells(1, {1, 1, 6000}, type, side % 3 == 0), type, what);
    }
  }
  EXPECT_EQ(trials.algorithms, std::set<std::string>{"selection network"});
}

TEST(RankFilters, SeveralTiles) {
  Trials trials(9);
  for (const Type type : {Type::boolean, Type::int8, Type::uint16, Type::float32, Type::int64}) {
    for (const auto& [shape, sides] : {std::pair<Index3, Index3>{{1, 1, 9001}, {1, 1, 301}},
                                       {{1, 50, 331}, {1, 14, 21}},
                                       {{29, 19, 37}, {7, 5, 8}},
                                       {{90, 5, 35}, {27, 1, 1}}}) {
      const int rank = shape[0] > 1 ? 3 : (shape[1] > 1 ? 2 : 1);
      const ElementSpec element = size_of(type) == 1 ? trials.box(sides, rank) : trials.footprint(sides, rank);
      trials.expect(trials.random.cells(rank, shape, type), type, rank_filter(trials, element, rank, type),
                    {Kernels::bits, Kernels::sliding, Kernels::histograms});
    }
  }
}

/// On a device, the marks of such a tile do not fit a team's fast memory.
TEST(RankFilters, AReachOfHalfAMillionCells) {
  Trials trials(10);
  Cells members(3, {75, 80, 85});
  for (long double& member : members.values) member = trials.random.chance(0.001) ? 1 : 0;
  const ElementSpec element{.kind = ElementSpec::Kind::cells, .footprint = std::make_shared<SmallArray>(members)};
  trials.expect(trials.random.cells(3, {6, 9, 20}, Type::uint16), Type::uint16, {Morph::percentile, element},
                {Kernels::sliding});
  EXPECT_TRUE(trials.used("sliding ranks"));
}

}  // namespace
}  // namespace tessella::test
