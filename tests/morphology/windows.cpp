#include <algorithm>

#include "trials.hpp"

namespace tessella::test {
namespace {

TEST(Morphology, Heights) {
  Trials trials(1);
  for_ranks_and_types(6, [&](int rank, Type type) {
    const auto [shape, sides] = small_sides(trials.random, rank);
    trials.expect(trials.random.cells(rank, shape, type, trials.random.chance(0.4)), type,
                  trials.single(trials.heights(sides, rank, type), rank, type),
                  {Kernels::best, Kernels::dense_tiles, Kernels::direct});
  });
  EXPECT_TRUE(trials.used("pruned tiles, 16-bit lanes") && trials.used("dense tiles") && trials.used("direct"));
}

TEST(Morphology, HeightsInSeveralChunks) {
  Trials trials(2);
  for (const Type type : {Type::float32, Type::uint16, Type::int16, Type::float64}) {
    for (const auto& [shape, sides] : {std::pair<Index3, Index3>{{1, 1, 2500}, {1, 1, 17001}},
                                       {{1, 20, 150}, {1, 70, 60}},
                                       {{5, 9, 20}, {34, 9, 11}}}) {
      const int rank = shape[0] > 1 ? 3 : (shape[1] > 1 ? 2 : 1);
      Morphology what = trials.single(trials.heights(sides, rank, type), rank, type);
      what.rules = trials.random.faces(rank, {Rule::periodic, Rule::ignore}, type);
      trials.expect(trials.random.cells(rank, shape, type), type, what, {Kernels::best, Kernels::dense_tiles});
    }
  }
}

/// Most tiles then read no boundary.
TEST(Morphology, HeightsOnALongSignal) {
  Trials trials(18);
  for (const Type type : {Type::float32, Type::uint16, Type::int8, Type::float64}) {
    trials.expect(trials.random.cells(1, {1, 1, 9000}, type, is_float(type)), type,
                  trials.single(trials.heights({1, 1, 1300}, 1, type), 1, type), {Kernels::best, Kernels::dense_tiles});
  }
}

TEST(Morphology, Footprints) {
  Trials trials(3);
  for_ranks_and_types(10, [&](int rank, Type type) {
    const auto [shape, sides] = small_sides(trials.random, rank);
    trials.expect(trials.random.cells(rank, shape, type, trials.random.chance(0.4)), type,
                  trials.single(trials.footprint(sides, rank), rank, type),
                  {Kernels::best, Kernels::chords, Kernels::direct});
  });
  EXPECT_TRUE(trials.used("chords on bits"));
}

TEST(Morphology, Boxes) {
  Trials trials(4);
  for_ranks_and_types(12, [&](int rank, Type type) {
    const auto [shape, sides] = small_sides(trials.random, rank);
    trials.expect(trials.random.cells(rank, shape, type, trials.random.chance(0.4)), type,
                  trials.single(trials.box(sides, rank), rank, type), {Kernels::best, Kernels::chords});
  });
  EXPECT_TRUE(trials.used("running maxima"));
}

TEST(Morphology, SmallBoxesOnRowsOfWholePacks) {
  Trials trials(10);
  for_ranks_and_types(6, [&](int rank, Type type) {
    Index3 shape = trials.random.shape(rank, {20, 11, 3});
    shape[2] *= 16;
    trials.expect(trials.random.cells(rank, shape, type, trials.random.chance(0.4)), type,
                  trials.single(trials.box(trials.random.shape(rank, {3, 3, 3}), rank), rank, type),
                  {Kernels::best, Kernels::best});
  });
}

TEST(Morphology, BoxesOnLongRows) {
  Trials trials(12);
  for_ranks_and_types(4, [&](int rank, Type type) {
    Index3 shape = trials.random.shape(rank, {7, 7, 40});
    shape[2] += 512;
    const Index3 sides = trials.random.shape(rank, trials.random.chance(0.5) ? Index3{3, 3, 3} : Index3{5, 5, 6});
    trials.expect(trials.random.cells(rank, shape, type, trials.random.chance(0.4)), type,
                  trials.single(trials.box(sides, rank), rank, type), {Kernels::best, Kernels::best, Kernels::chords});
  });
  EXPECT_TRUE(trials.used("small box") && trials.used("running maxima"));
}

TEST(Morphology, CrossesAndCentredBoxes) {
  Trials trials(11);
  for_ranks_and_types(8, [&](int rank, Type type) {
    Index3 shape = trials.random.shape(rank, trials.random.chance(0.3) ? Index3{3, 3, 3} : Index3{20, 11, 40});
    if (trials.random.chance(0.4)) shape[2] = round_up(shape[2], 16);
    const Index3 widths = trials.random.shape(rank, {3, 3, 3});
    const ElementSpec box{ElementSpec::Kind::box, Trials::per_axis(widths + widths + Index3{1, 1, 1}, rank)};
    const Cells in = trials.random.cells(rank, shape, type, trials.random.chance(0.4));
    for (const ElementSpec& element : {box, ElementSpec{ElementSpec::Kind::ball, 1.0}}) {
      Morphology what = trials.single(element, rank, type);
      if (trials.random.chance(0.3)) {
        what.morph = Morph::white_tophat;
        what.reflect_element = true;
      }
      trials.expect(in, type, what);
    }
  });
  EXPECT_EQ(trials.used("cross"), spaces().front().on_device() || spaces().back().on_device());
}

TEST(Morphology, LongLinesOnEachAxis) {
  Trials trials(5);
  for (int axis = 0; axis < 3; ++axis) {
    for (const Index length : {4, 9, 16, 17, 18, 143, 145, 300, 577, 1300, 2600}) {
      const Type type = trials.random.pick(all_types);
      Index3 shape{2, 1, 3};
      Index3 sides{1, 1, 1};
      shape[axis] = length + trials.random.between(1, 700);
      sides[axis] = length;
      trials.expect(trials.random.cells(3, shape, type), type, trials.single(trials.box(sides, 3), 3, type),
                    {Kernels::best, Kernels::best, Kernels::chords});
    }
  }
}

TEST(Morphology, LongBoxesOfNarrowCells) {
  Trials trials(17);
  for (int i = 0; i < 24; ++i) {
    const Type type = trials.random.pick<Type>({Type::boolean, Type::int8, Type::uint8, Type::int16});
    Index3 shape{2, 3, 4 * trials.random.between(1, 40)};
    Index3 sides{1, 1, 1};
    sides[i % 2] = trials.random.pick<Index>({40, 150, 230});
    shape[i % 2] = sides[i % 2] + trials.random.between(1, 90);
    trials.expect(trials.random.cells(3, shape, type), type, trials.single(trials.box(sides, 3), 3, type));
  }
  EXPECT_TRUE(trials.used("running maxima"));
}

TEST(Morphology, WideBoxesOnSeveralTiles) {
  Trials trials(18);
  trials.most_portable_cells = 0;
  for_ranks_and_types(1, [&](int turn, Type type) {
    const Index row = (turn == 1 ? 2400 : 300) / size_of(type);
    const Index3 shape{2, turn == 1 ? 11 : 75, trials.random.chance(0.5) ? round_up(row, 16) : row - 3};
    const Index3 sides{1, trials.random.pick<Index>({2, 5, 8, 13}), trials.random.between(12, 62)};
    Morphology what = trials.single(trials.box(sides, 3), 3, type);
    if (turn == 3) {
      what.morph = Morph::white_tophat;
      what.reflect_element = true;
    }
    trials.expect(with_spikes(trials.random, 3, shape, type, what), type, what);
  });
  EXPECT_TRUE(trials.used("running maxima"));
}

TEST(Morphology, BoxesReachAConstantByWayOfTheOppositeFace) {
  Trials trials(20);
  trials.most_portable_cells = 0;
  for (int i = 0; i < 16; ++i) {
    const int axis = i % 2;
    Index3 shape{1, 1, 4096};
    Index3 sides{1, 1, 9};
    shape[axis] = 4;
    sides[axis] = 6;
    std::vector<Index> origin(3);
    origin[axis] = (i & 2) != 0 ? 2 : -3;
    Morphology what{Morph::erode, {ElementSpec::Kind::box, Trials::per_axis(sides, 3)}};
    what.element.origin = origin;
    what.rules[axis][i / 4 % 2] = {Rule::constant, 0};
    what.rules[axis][1 - i / 4 % 2] = {i < 8 ? Rule::reflect : Rule::mirror};
    Cells cells(3, shape);
    std::ranges::fill(cells.values, 9);
    trials.expect(cells, Type::uint8, what);
  }
}

TEST(Morphology, BallsOfBool) {
  Trials trials(6);
  for (int i = 0; i < 90; ++i) {
    const int rank = 1 + i % 3;
    std::vector<double> radii(rank, trials.random.pick<double>({1, 2, 2.5, 3, std::sqrt(13.0), 5}));
    if (i % 2 == 1) radii[trials.random.between(0, rank - 1)] = trials.random.pick<double>({0, 1, 1.7, 4});
    trials.expect(trials.random.cells(rank, small_sides(trials.random, rank).first, Type::boolean), Type::boolean,
                  trials.single({ElementSpec::Kind::ball, radii}, rank, Type::boolean),
                  {Kernels::distances, Kernels::chords});
  }
  EXPECT_TRUE(trials.used("squared distances"));
}

TEST(Morphology, ComposedAndIterated) {
  Trials trials(7);
  for_ranks_and_types(5, [&](int rank, Type type) {
    const Index3 sides = trials.random.shape(rank, {3, 4, 6});
    // Sums of 64-bit integers would pass what the judge's long double holds.
    const bool flat = size_of(type) == 8 && !is_float(type);
    const auto kind = trials.random.between(0, flat ? 1 : 2);
    Morphology what =
        trials.single(kind == 0 ? trials.box(sides, rank)
                                : (kind == 1 ? trials.footprint(sides, rank) : trials.heights(sides, rank, type)),
                      rank, type);
    what.morph = static_cast<Morph>(trials.random.between(0, 6));
    what.iterations = trials.random.between(1, 3);
    what.reflect_element = true;
    if (kind == 2)
      what.rules = trials.random.faces(rank, {Rule::reflect, Rule::mirror, Rule::periodic, Rule::constant}, type);
    trials.expect(trials.random.cells(rank, small_sides(trials.random, rank).first, type), type, what);
  });
}

Cells result_of(const Cells& in, Type type, Morphology what, Morph morph) {
  const Space space = spaces().front();
  const Resident source(space, in, type);
  const Resident target(space, in, type);
  what.morph = morph;
  run(space, *plan_morphology({space, source.array(), target.array(), in.shape}, what), source.array(), target.array());
  return target.read();
}

TEST(Morphology, Laws) {
  Trials trials(9);
  for_ranks_and_types(2, [&](int rank, Type type) {
    const auto [shape, sides] = small_sides(trials.random, rank);
    const Cells in = trials.random.cells(rank, shape, type);
    Morphology what{
        .element = trials.random.chance(0.4) ? trials.box(sides, rank) : trials.footprint(sides, rank),
        .rules = trials.random.faces(rank, {trials.random.pick<Rule>({Rule::ignore, Rule::periodic})}, type)};
    const Cells opened = result_of(in, type, what, Morph::opening);
    const Cells closed = result_of(in, type, what, Morph::closing);
    EXPECT_TRUE(agree(result_of(opened, type, what, Morph::opening), opened));
    EXPECT_TRUE(std::equal(opened.values.begin(), opened.values.end(), in.values.begin(), std::less_equal()));
    EXPECT_TRUE(std::equal(in.values.begin(), in.values.end(), closed.values.begin(), std::less_equal()));

    const auto complement = [type](Cells cells) {
      for (long double& value : cells.values)
        value = (is_float(type) ? 0 : range_of(type).first + range_of(type).second) - value;
      return cells;
    };
    what.reflect_element = false;
    EXPECT_TRUE(agree(complement(result_of(complement(in), type, what, Morph::dilate)),
                      result_of(in, type, what, Morph::erode)));
  });
}

}  // namespace
}  // namespace tessella::test
