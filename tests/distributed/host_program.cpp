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
      for (const auto& [reach, cuts] : {std::pair<std::string, std::string>("1", "4, 1"),
                                        {"4", "4, 1"},
                                        {"1", "2, 2"},
                                        {"4", "2, 2"},
                                        {"9", "1, 4"}}) {
        Problem problem = Problem::parse(
            R"(
parameters: {rows: 1, r: 1}
fields: {u: {shape: [rows, 7], init: "ix + 10 * iy"}}
steps:
  - shift: {input: u, output: v, reach: r}
  - reduce: {name: wrong, count: "v != u[-r, r]"})",
            {"rows=" + rows, "r=" + reach, "fields.u.boundary=" + boundary, "execution.decomposition=[" + cuts + "]"});
        problem.add_step({"shift", "", {{"input", ""}, {"output", ""}, {"reach", ""}}, plan_shift, true});
        EXPECT_EQ(problem.run(Exec(), {.ranks = ranks_of(MPI_COMM_WORLD)}).result("wrong"), 0)
            << boundary << ", " << rows << " rows, reach " << reach << ", cut " << cuts;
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

int own_rank() { return ranks_of(MPI_COMM_WORLD).rank(); }

using Boxes = std::array<Box<3>, 4>;
constexpr Index depth = 10, height = 13, width = 44;
/// No two blocks have one shape, and the cuts do not go right through.
constexpr Boxes uneven{
    {{{0, 0, 0}, {10, 13, 9}}, {{0, 0, 9}, {3, 13, 44}}, {{3, 0, 9}, {10, 8, 44}}, {{3, 8, 9}, {10, 13, 44}}}};
constexpr Boxes with_an_idle_rank{
    {{{0, 6, 20}, {10, 13, 44}}, {}, {{0, 0, 0}, {10, 13, 20}}, {{0, 0, 20}, {10, 6, 44}}}};

double cell_at(const Indices<3>& cell) {
  return static_cast<double>((cell[0] * 7 + cell[1] * 11 + cell[2] * cell[2]) % 23);
}

/// Runs the problem on a block with ghosts of -1, and returns the View afterwards.
template <class Layout>
auto run_on_block(const std::string& steps, const Box<3>& box, Index ghosts, const Ranks& ranks) {
  const Box<3> stored = grown(box, ghosts);
  const Kokkos::View<double***, Layout> view("u", stored.extent(0), stored.extent(1), stored.extent(2));
  const auto host = Kokkos::create_mirror_view(view);
  detail::each_cell(stored, [&](const Indices<3>& cell) {
    const Indices<3> at = cell - stored.begin;
    host(at[0], at[1], at[2]) = box.contains(cell) ? cell_at(cell) : -1;
  });
  Kokkos::deep_copy(view, host);
  Problem problem = Problem::parse("{fields: {u: {boundary: {z: {dirichlet: 1}, y: periodic, x: periodic}}}, steps: [" +
                                   steps + "]}");
  problem.bind(
      "u", view,
      {.ghosts = ghosts, .offset = {box.begin[0], box.begin[1], box.begin[2]}, .shape = {depth, height, width}});
  const Report report = problem.run(Exec(), {.ranks = ranks});
  Kokkos::deep_copy(host, view);
  return std::pair(host, report.summary().bytes_sent);
}

template <class Layout>
void expect_cells_of_one_rank(const std::string& steps, const Boxes& boxes, Index ghosts) {
  const Box<3> box = boxes[own_rank()];
  const auto all = run_on_block<Layout>(steps, {{}, {depth, height, width}}, 0, {}).first;
  const auto own = run_on_block<Layout>(steps, box, ghosts, ranks_of(MPI_COMM_WORLD)).first;
  Index wrong = 0;
  detail::each_cell(grown(box, ghosts), [&](const Indices<3>& cell) {
    const Indices<3> at = cell - grown(box, ghosts).begin;
    const double expected = box.contains(cell) ? all(cell[0], cell[1], cell[2]) : -1;
    wrong += std::abs(own(at[0], at[1], at[2]) - expected) <= 1e-6 ? 0 : 1;
  });
  EXPECT_EQ(wrong, 0) << steps;
}

TEST(HostOnRanks, AnyBlocksGiveTheCellsOfOneRank) {
  for (const char* steps :
       {"repeat: {times: 5, steps: [update: {u: 'u + 0.1 * laplacian(u) + 0.01 * ix * iy'}]}",
        "dilate: {input: u, output: u, element: {ball: 4}, boundary: {z: mirror}}",
        "gaussian: {input: u, output: u, sigma: 0.7}", "{local_thickness: {input: u, output: d}}, {update: {u: d}}",
        "{permute: {input: u, output: t}}, {update: {t: t + iz}}, {permute: {input: t, output: u}}",
        "{reduce: {name: m, mean: 'u[1, 0, -1] * x', where: u > 3}}, {update: {u: u - m}}",
        "solve: {unknown: u, source: 'sin(x)', conductivity: '1 + ix % 3', tolerance: 1e-11}"}) {
    expect_cells_of_one_rank<Kokkos::LayoutRight>(steps, uneven, 2);
    expect_cells_of_one_rank<Kokkos::LayoutLeft>(steps, uneven, 0);
    expect_cells_of_one_rank<Kokkos::LayoutRight>(steps, with_an_idle_rank, 1);
  }
}

TEST(HostOnRanks, AProblemRunsInTheHostsDecomposition) {
  EXPECT_EQ(run_on_block<Kokkos::LayoutRight>("{update: {v: 2 * u}}, {update: {u: u + v}}", uneven[own_rank()], 2,
                                              ranks_of(MPI_COMM_WORLD))
                .second,
            0);
}

TEST(HostOnRanks, BlocksThatDoNotTileAreRefusedOnEveryRank) {
  const auto expect_refusal = [](const std::string& cause, int rank, Index change) {
    Box<3> box = uneven[own_rank()];
    if (own_rank() == rank) box.end[1] += change;
    try {
      run_on_block<Kokkos::LayoutRight>("update: {u: u + 1}", box, 1, ranks_of(MPI_COMM_WORLD));
      ADD_FAILURE() << cause;
    } catch (const InputError& error) {
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
    }
  };
  expect_refusal("the blocks of ranks 2 and 3 overlap, from (3, 8, 9) to (10, 9, 44)", 2, 1);
  expect_refusal("the blocks leave gaps, the first at (3, 7, 9): they hold 5475 of the 5720 cells", 2, -1);
  expect_refusal("the block of rank 3 runs from (3, 8, 9) to (10, 14, 44), outside the shape (10, 13, 44)", 3, 1);
}

/// The others are then waiting for its halo, or have run ahead. Messages that were under way must not reach the next
/// run.
TEST(HostOnRanks, AFailureInALoopEndsAllRanksAndLeavesTheCommunicatorFit) {
  const Ranks ranks = ranks_of(MPI_COMM_WORLD);
  const auto run = [&](const char* side, int failing, int pass) {
    Problem problem = Problem::parse(R"(
parameters: {side: 1}
fields: {u: {shape: [16, side, side], init: "(ix + iy + iz) % 5", boundary: periodic}}
steps:
  - repeat: {times: 12, steps: [{dilate: {input: u, output: u, element: {box: 3}}}, {stumble: {}}]}
  - reduce: {name: least, min: u})",
                                     {std::string("side=") + side, "execution.decomposition=[4, 1, 1]"});
    int calls = 0;
    const auto plan = [&](StepSetup& /*setup*/) -> StepWork {
      return [&](const StepCall& /*call*/) {
        if (calls++ == pass && ranks.rank() == failing) throw Error("stumbled");
      };
    };
    problem.add_step({"stumble", "", {}, plan, true});
    return problem.run(Exec(), {.ranks = ranks}).result("least");
  };
  for (const char* side : {"6", "150"}) {  // messages that are sent at once, and those that wait for their receiver
    for (const int failing : {0, 2, 3}) {
      EXPECT_THROW(run(side, failing, 3 * failing), RunError);
      EXPECT_EQ(run(side, -1, 0), 4);
    }
  }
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
