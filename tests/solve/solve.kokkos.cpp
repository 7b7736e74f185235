#include "tessella/solve/solve.hpp"

#include <numbers>

#include "views.hpp"

namespace tessella::test {
namespace {

Resident filled(const Index3& shape, long double value, const Random::Placement& placement) {
  Cells cells(2, shape);
  std::fill(cells.values.begin(), cells.values.end(), value);
  return {default_space(), cells, Type::float64, placement};
}

TEST(Solve, AMirrorLiesOnTheLastCell) {
  const Resident u = filled({1, 9, 4}, 0, left_placement);
  const Resident two = filled({1, 9, 4}, 2, {{}, {0, 1, 3}, 2});
  const SolveResult result =
      solve(Exec(), strided<double**>(u), strided<const double**>(two), strided<const double**>(two),
            {.boundary = Boundary::mirror().with(0, Boundary::mirror(), Boundary::constant(0)),
             .spacing = {0.5, 3},
             .tolerance = 1e-12});
  Cells expected(2, {1, 9, 4});
  each_cell(expected.box(), [&](const Index3& cell) { expected[cell] = (81 - cell[1] * cell[1]) / 8.0L; });
  EXPECT_TRUE(agree(u.read(), expected, 1e-10));
  EXPECT_NEAR(result.flux[0][1], 2 * (8.5 * 0.5) * (3 * 3), 1e-8);
  EXPECT_EQ(result.flux[0][0], 0);
}

TEST(Solve, ASourceThatCannotFlowAwayFailsOrIsDropped) {
  const Resident u = filled({1, 7, 6}, 5, left_placement);
  const Resident k = filled({1, 7, 6}, 0.1, left_placement);
  expect_error("no solution", [&] { solve(Exec(), strided<double**>(u), strided<double**>(k), strided<double**>(k)); });
  solve(Exec(), strided<double**>(u), strided<double**>(k), strided<double**>(k), {.net_source = NetSource::drop});
  EXPECT_TRUE(agree(u.read(), filled({1, 7, 6}, 5, left_placement).read(), 1e-12));
  expect_error("its own", [&] { solve(Exec(), strided<double**>(u), strided<double**>(k), strided<double**>(u)); });
}

TEST(Solve, FluxesDoNotDependOnTheOffset) {
  Cells layers(2, {1, 30, 30});
  each_cell(layers.box(), [&](const Index3& cell) { layers[cell] = cell[2] < 4 ? 1 : 1e-4; });
  const Resident k(default_space(), layers, Type::float64, left_placement);
  const Resident none = filled({1, 30, 30}, 0, left_placement);
  for (const double offset : {0.0, 101325.0, -1e12}) {
    const Resident u = filled({1, 30, 30}, 0, left_placement);
    const SolveResult result =
        solve(Exec(), strided<double**>(u), strided<double**>(k), strided<double**>(none),
              {.boundary = Boundary().with(1, Boundary::dirichlet(offset + 1), Boundary::dirichlet(offset))});
    EXPECT_NEAR(result.flux[1][1] * (4 + 26e4) / 30, 1, 1e-7) << offset;
    EXPECT_NEAR(result.flux[1][0] * (4 + 26e4) / 30, -1, 1e-7) << offset;
  }
}

TEST(Solve, AFailureLeavesTheUnknown) {
  const Resident u = filled({1, 30, 20}, 5, left_placement);
  const Cells before = u.read();
  const auto attempt = [&](long double k, Index iterations) {
    const Resident coefficients = filled({1, 30, 20}, k, left_placement);
    solve(Exec(), strided<double**>(u), strided<double**>(coefficients), strided<double**>(coefficients),
          {.boundary = Boundary::dirichlet(0), .max_iterations = iterations});
  };
  expect_error("did not converge", [&] { attempt(1, 2); });
  expect_error("negative", [&] { attempt(-1, 1000); });
  EXPECT_TRUE(agree(u.read(), before));
}

TEST(Solve, APlanTakesImplicitStepsWithoutItsCoefficients) {
  constexpr Index3 shape{1, 40, 50};
  constexpr double dt = 30;
  const auto after = [&](int steps) {
    Cells waves(2, shape);
    each_cell(waves.box(), [&](const Index3& cell) {
      for (const double phase : {std::numbers::pi / 50, 7 * std::numbers::pi / 50})
        waves[cell] += std::cos(phase * (cell[2] + 0.5)) / std::pow(1 + dt * (2 - 2 * std::cos(phase)), steps);
    });
    return waves;
  };
  const Resident u(default_space(), after(0), Type::float64, left_placement);
  const SolvePlan plan = [&] {
    const Resident k = filled(shape, dt, {{}, {0, 1, 3}, 2});
    const Resident one = filled(shape, 1, left_placement);
    return plan_solve(Exec(), strided<double**>(u), strided<const double**>(k), {.reaction = strided<double**>(one)});
  }();
  for (int step = 0; step < 3; ++step) {
    const Resident old(default_space(), u.read(), Type::float64, left_placement);
    EXPECT_GT(plan.run(strided<double**>(u), strided<const double**>(old)).iterations, 0);
    EXPECT_TRUE(agree(u.read(), after(step + 1), 1e-7));
  }
  EXPECT_GT(plan.peak_bytes(), 40 * volume(shape));
  const Resident other = filled({1, 40, 49}, 0, left_placement);
  expect_error("shape", [&] { plan.run(strided<double**>(other), strided<double**>(u)); });
}

TEST(Solve, FixedCellsAndARobinFace) {
  Cells ends(2, {1, 3, 9});
  each_cell(ends.box(), [&](const Index3& cell) { ends[cell] = cell[2] == 0 ? 1 : 0; });
  const Resident u(default_space(), ends, Type::float64, left_placement);
  const Resident fixed(default_space(), ends, Type::uint8, left_placement);
  const Resident k = filled(ends.shape, 2, left_placement);
  const Resident none = filled(ends.shape, 0, left_placement);
  const SolveResult result = solve(Exec(), strided<double**>(u), strided<double**>(k), strided<double**>(none),
                                   {.boundary = Boundary().with(1, Boundary(), Boundary::robin(2, 3, 0)),
                                    .method = SolveMethod::jacobi,
                                    .fixed = strided<const std::uint8_t**>(fixed)});
  each_cell(ends.box(), [&](const Index3& cell) { ends[cell] = 1 - cell[2] / 10.0L; });
  EXPECT_TRUE(agree(u.read(), ends, 1e-7));
  EXPECT_NEAR(result.flux[1][1], 3 * 2 * 0.1, 1e-7);
  expect_error("opposite signs", [] { Boundary::robin(1, -1, 0); });
  expect_error("the reaction is -1", [&] {
    solve(Exec(), strided<double**>(u), strided<double**>(k), strided<double**>(none), {.reaction = -1});
  });
}

TEST(Solve, TheTortuosityOfAWindingChannel) {
  Cells pores(2, {1, 41, 30});
  each_cell(pores.box(), [&](const Index3& cell) {
    pores[cell] = cell[1] % 2 == 1 || cell[2] == (cell[1] % 4 == 0 ? 0 : 29) ? 1 : 0;
  });
  const Resident cells(default_space(), pores, Type::uint8, left_placement);
  const TortuosityResult result = tortuosity(Exec(), strided<const std::uint8_t**>(cells), 0);
  constexpr double length = 20 * 30 + 21;
  EXPECT_DOUBLE_EQ(result.porosity, length / (41 * 30));
  EXPECT_NEAR(result.factor, (length / 41) * (length / 41), 1e-5);
  expect_error("no axis 2", [&] { tortuosity(Exec(), strided<const std::uint8_t**>(cells), 2); });
}

}  // namespace
}  // namespace tessella::test
