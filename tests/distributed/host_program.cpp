// A host program's Views and steps on four ranks.
#include <gtest/gtest.h>

#include <tessella/distributed/mpi.hpp>
#include <tessella/problem/problem.hpp>
#include <tessella/tessella.hpp>

namespace tessella::test {
namespace {

using Exec = Kokkos::DefaultExecutionSpace;

/// The cell that lies `reach` before on the first axis, and `reach` behind on the second.
StepWork plan_shift(StepSetup& setup) {
  const Index reach = setup.whole("reach", 1, 100);
  const auto in = setup.input<double, 2>("input", reach);
  const auto out = setup.output<double>("output", in);
  return [=](const StepCall& call) {
    const Exec& exec = call.instance<Exec>();
    const auto to = call.view(exec, out);
    if (to.size() == 0) return;
    const auto span = [&](Index first, int axis) {
      return std::pair(first, first + static_cast<Index>(to.extent(axis)));
    };
    copy(exec, Kokkos::subview(call.view(exec, in), span(0, 0), span(2 * reach, 1)), to);
  };
}

TEST(HostOnRanks, AStepGetsItsHalo) {
  for (const std::string boundary : {"periodic", "mirror", "{dirichlet: 3}", "{constant: 5}"}) {
    for (const std::string rows : {"3", "9", "40"}) {
      for (const std::string reach : {"1", "4"}) {
        Problem problem = Problem::parse(R"(
parameters: {rows: 1, r: 1}
fields: {u: {shape: [rows, 7], init: "ix + 10 * iy"}}
steps:
  - shift: {input: u, output: v, reach: r}
  - reduce: {name: wrong, count: "v != u[-r, r]"})",
                                         {"rows=" + rows, "r=" + reach, "fields.u.boundary=" + boundary});
        problem.add_step({"shift", "", {{"input", ""}, {"output", ""}, {"reach", ""}}, plan_shift, true});
        EXPECT_EQ(problem.run(Exec(), {.ranks = ranks_of(MPI_COMM_WORLD)}).result("wrong"), 0)
            << boundary << ", " << rows << " rows, reach " << reach;
      }
    }
  }
}

TEST(HostOnRanks, BlocksAreNotTakenForPlanes) {
  const auto run = [](const Kokkos::View<float***>& own) {
    Problem problem = Problem::parse("{grid: {shape: [8, 12, 16]}, steps: [{reduce: {name: cells, sum: u + 1}}]}");
    problem.bind("u", own);
    return problem.run(Exec(), {.ranks = ranks_of(MPI_COMM_WORLD)}).result("cells");
  };
  EXPECT_EQ(run(Kokkos::View<float***>("planes", 2, 12, 16)), 8 * 12 * 16);
  EXPECT_THROW(run(Kokkos::View<float***>("block", 8, 6, 8)), InputError);
}

}  // namespace
}  // namespace tessella::test

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  testing::InitGoogleTest(&argc, argv);
  Kokkos::initialize(argc, argv);
  const int status = RUN_ALL_TESTS();
  Kokkos::finalize();
  MPI_Finalize();
  return status;
}
