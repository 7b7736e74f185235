#include "tessella/stencil/detail/filter/filters.hpp"

#include "trials.hpp"

namespace tessella::test {
namespace {

Cells correlated(const Cells& in, const Cells& weights, const FilterEdges& edges, Index direction) {
  Cells out(in.rank, in.shape);
  const Index3 centre{weights.shape[0] / 2, weights.shape[1] / 2, weights.shape[2] / 2};
  each_cell(in.box(), [&](const Index3& cell) {
    each_cell(weights.box(), [&](const Index3& k) {
      if (weights[k] != 0)
        out[cell] += weights[k] * padded_cell(in, edges.rules,
                                              direction > 0 ? cell + (k - centre) : cell - (k - centre), edges.spacing)
                                      .value_or(0);
    });
  });
  return out;
}

FilterEdges random_edges(Random& random, int rank) {
  FilterEdges edges{random.faces(rank,
                                 {Rule::reflect, Rule::mirror, Rule::nearest, Rule::periodic, Rule::constant,
                                  Rule::dirichlet, Rule::neumann, Rule::robin},
                                 Type::int8),
                    {0.5, 0.25, 2}};
  return edges;
}

TEST(Filters, DenseSparseAndSeparableWeights) {
  Trials trials(21);
  Random& random = trials.random;
  for (int i = 0; i < 180; ++i) {
    const int rank = 1 + i % 3;
    const auto [shape, sides] = small_sides(random, rank);
    const Type to = random.pick<Type>({Type::float32, Type::float64});
    const Type from = random.pick<Type>({to, to, Type::uint8});
    const Cells in = random.cells(rank, shape, from);
    const Cells factors = random.cells(2, {1, 3, 150}, Type::float32);
    Cells weights = random.cells(rank, sides, Type::float32);
    const auto kind = random.between(0, 2);
    each_cell(weights.box(), [&](const Index3& k) {
      if (kind == 1 && random.chance(0.7)) weights[k] = 0;
      if (kind == 2) weights[k] = factors[{0, 0, k[0]}] * factors[{0, 1, k[1]}] * factors[{0, 2, k[2]}];
    });
    const FilterEdges edges = random_edges(random, rank);
    const bool reversed = random.chance(0.5);
    trials.expect(
        in, from, to, correlated(in, weights, edges, reversed ? -1 : 1),
        [&](const Job& job) { return (reversed ? plan_convolution : plan_correlation)(job, weights, edges); },
        to == Type::float32 ? 1e-4 : 1e-12);
  }
  EXPECT_TRUE(trials.used("separable") && trials.used("linear"));
}

TEST(Filters, SeparableWeightsOnWidePlanes) {
  Trials trials(23);
  Random& random = trials.random;
  for (int i = 0; i < 24; ++i) {
    const int rank = 2 + i % 2;
    const Cells in = random.cells(
        rank, {rank == 3 ? 33 : 1, random.between(32, rank == 3 ? 40 : 140), random.between(32, 140)}, Type::float32);
    const Index3 sides = rank == 3 ? Index3{3, 3, 4} : Index3{1, random.between(4, 34), random.between(4, 34)};
    Cells weights(rank, sides);
    each_cell(weights.box(),
              [&](const Index3& k) { weights[k] = (1 + k[0]) * (1 + k[1] % 5) * (2 + k[2] % 3) / 64.0L; });
    const FilterEdges edges{
        random.faces(rank, {Rule::reflect, Rule::mirror, Rule::nearest, Rule::periodic}, Type::int8), {1, 1, 1}};
    trials.expect(
        in, Type::float32, Type::float32, correlated(in, weights, edges, 1),
        [&](const Job& job) { return plan_correlation(job, weights, edges); }, 1e-4);
  }
}

/// A job that names a tile takes a pass for each axis.
TEST(Filters, OnePassGivesTheCellsOfSeveral) {
  Random random(24);
  const Space space = spaces().back();
  for (int i = 0; i < 24; ++i) {
    const int rank = 2 + i % 2;
    const Type to = random.pick<Type>({Type::float32, Type::float64});
    const Index3 shape{rank == 3 ? random.between(64, 70) : 1, random.between(50, rank == 3 ? 60 : 300),
                       random.between(64, rank == 3 ? 90 : 1300)};
    const auto placement = random.placement();
    const Type from = random.pick<Type>({Type::uint8, to});
    const Resident in(space, random.cells(rank, shape, from), from, placement);
    FilterEdges edges{
        random.faces(rank, {Rule::reflect, Rule::mirror, Rule::nearest, Rule::periodic, Rule::constant}, Type::int8),
        {1, 1, 1}};
    for (int face = 0; face < 6; ++face) edges.rules[face / 2][face % 2].value = 0;
    std::array<double, 3> sigma{};
    for (int axis = 3 - rank; axis < 3; ++axis) sigma[axis] = random.pick<double>({0, 0.3, 1, 2, 2, 3});
    const auto blurred = [&](const Index3& tile) {
      const Resident out(space, Cells(rank, shape), to, placement);
      run(space, *plan_gaussian({space, in.array(), out.array(), shape, tile}, {sigma}, edges), in.array(),
          out.array());
      return out.read();
    };
    EXPECT_TRUE(agree(blurred({}), blurred({16, 16, 128}), 0)) << "trial " << i;
  }
}

TEST(Filters, AZeroWeightIgnoresANan) {
  Trials trials(22);
  const Cells in(SmallArray{1, {1, 1, 5}, {1, 2, not_a_number<double>, 4, 5}});
  const Cells weights(SmallArray{1, {1, 1, 3}, {1, 0, 1}});
  trials.expect(in, Type::float32, Type::float32,
                Cells(SmallArray{1, {1, 1, 5}, {3, not_a_number<double>, 6, not_a_number<double>, 9}}),
                [&](const Job& job) {
                  return plan_correlation(job, weights, {{}, {1, 1, 1}});
                });
}

}  // namespace
}  // namespace tessella::test
