// A Kokkos and MPI code with a decomposition and a halo exchange of its own. It spreads heat with a stencil, dilates
// the result, and hands its blocks to a problem that has a step of its own. Any number of ranks writes the same files:
//
//   mpirun -n 8 own_blocks OUTPUT_FOLDER
#include <Kokkos_Core.hpp>
#include <array>
#include <cstdio>
#include <string>
#include <tessella/distributed/mpi.hpp>
#include <tessella/problem/problem.hpp>
#include <tessella/tessella.hpp>
#include <utility>

using Exec = Kokkos::DefaultExecutionSpace;
using Volume = Kokkos::View<float***, Kokkos::LayoutRight>;
using tessella::Boundary;
using tessella::Index;

constexpr std::array<Index, 3> whole{24, 31, 40};
constexpr Index ghosts = 2;

/// One rank's part of a periodic grid.
struct Subdomain {
  MPI_Comm grid = MPI_COMM_NULL;
  std::array<Index, 3> offset{}, length{};

  Subdomain() {
    int size = 0;
    int rank = 0;
    int counts[3] = {};
    int place[3] = {};
    const int periodic[3] = {1, 1, 1};
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Dims_create(size, 3, counts);
    MPI_Cart_create(MPI_COMM_WORLD, 3, counts, periodic, 1, &grid);
    MPI_Comm_rank(grid, &rank);
    MPI_Cart_coords(grid, rank, 3, place);
    for (int axis = 0; axis < 3; ++axis) {
      offset[axis] = whole[axis] * place[axis] / counts[axis];
      length[axis] = whole[axis] * (place[axis] + 1) / counts[axis] - offset[axis];
    }
  }

  Volume with_ghosts(const std::string& label) const {
    return Volume(label, length[0] + 2 * ghosts, length[1] + 2 * ghosts, length[2] + 2 * ghosts);
  }

  /// Axis by axis, so that the corners come along.
  void exchange(const Volume& u) const {
    for (int axis = 0; axis < 3; ++axis) {
      shift(u, axis, 1, length[axis], 0);
      shift(u, axis, -1, ghosts, ghosts + length[axis]);
    }
  }

 private:
  /// Sends the planes at `from` one rank on in that direction, and receives those at `to`.
  void shift(const Volume& u, int axis, int direction, Index from, Index to) const {
    const auto planes = [&](Index first) {
      const auto range = [&](int other) {
        return other == axis ? std::pair(first, first + ghosts) : std::pair<Index, Index>(0, u.extent(other));
      };
      return Kokkos::subview(u, range(0), range(1), range(2));
    };
    const Volume packed("packed", planes(from).extent(0), planes(from).extent(1), planes(from).extent(2));
    tessella::copy(Exec(), planes(from), packed);
    const auto message = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), packed);
    int source = 0;
    int target = 0;
    MPI_Cart_shift(grid, axis, direction, &source, &target);
    MPI_Sendrecv_replace(message.data(), static_cast<int>(message.size()), MPI_FLOAT, target, 0, source, 0, grid,
                         MPI_STATUS_IGNORE);
    Kokkos::deep_copy(packed, message);
    tessella::copy(Exec(), packed, planes(to));
  }
};

/// The step `rise`: how far a cell lies below the highest of its six neighbours.
struct Rise {
  KOKKOS_FUNCTION float operator()(const tessella::Neighbours<float, 3>& n) const {
    float most = n(0, 0, 0);
    for (int step = -1; step <= 1; step += 2)
      most = fmaxf(fmaxf(most, n(step, 0, 0)), fmaxf(n(0, step, 0), n(0, 0, step)));
    return most - n(0, 0, 0);
  }
};

tessella::StepWork plan_rise(tessella::StepSetup& setup) {
  const auto in = setup.input<float, 3>("input", 1);  // a reach of 1, so tessella brings the halo
  const auto out = setup.output<float>("output", in);
  return [=](const tessella::StepCall& call) {
    const Exec& exec = call.instance<Exec>();
    if (call.view(exec, out).size() == 0) return;
    tessella::apply_stencil<1>("app::rise", exec, call.view(exec, in), call.view(exec, out), Boundary::ghosts(1),
                               Rise());
  };
}

constexpr const char* yaml = R"(
fields: {u: {boundary: periodic}}
steps:
  - write: {field: u, file: grown.npy}
  - rise: {input: u, output: u}
  - reduce: {name: peaks, count: u == 0}
  - write: {field: u, file: rise.npy}
)";

void simulate(const Subdomain& own, const char* folder) {
  const Exec exec;
  Volume u = own.with_ghosts("u");
  Volume next = own.with_ghosts("next");
  const Index z0 = own.offset[0];
  const Index y0 = own.offset[1];
  const Index x0 = own.offset[2];
  tessella::for_each(
      "app::sparks", exec, u, tessella::interior(tessella::box_of(u), ghosts),
      KOKKOS_LAMBDA(Index z, Index y, Index x) {
        u(z, y, x) = static_cast<float>((29 * (z0 + z) + 13 * (y0 + y) + 7 * (x0 + x)) % 251 == 0);
      });

  for (int step = 0; step < 10; ++step) {
    own.exchange(u);
    tessella::apply_stencil<1>(
        "app::heat", exec, u, next, Boundary::ghosts(ghosts), KOKKOS_LAMBDA(const tessella::Neighbours<float, 3>& n) {
          return 0.4F * n(0, 0, 0) +
                 0.1F * (n(-1, 0, 0) + n(1, 0, 0) + n(0, -1, 0) + n(0, 1, 0) + n(0, 0, -1) + n(0, 0, 1));
        });
    std::swap(u, next);
  }

  own.exchange(u);
  tessella::dilate(exec, u, next, tessella::ball(2), {.boundary = Boundary::ghosts(ghosts)});

  tessella::Problem problem = tessella::Problem::parse(yaml);
  problem.add_step({.name = "rise",
                    .summary = "the climb to the highest neighbour",
                    .keys = {{"input", "a volume"}, {"output", "the field to make"}},
                    .plan = plan_rise,
                    .on_shares = true});

  problem.bind("u", next, {.ghosts = ghosts, .offset = {z0, y0, x0}, .shape = {whole[0], whole[1], whole[2]}});
  const tessella::Ranks ranks = tessella::ranks_of(own.grid);
  const tessella::Report report = problem.run(exec, {.output_dir = folder, .ranks = ranks});

  if (ranks.rank() == 0) std::printf("%g cells have no higher neighbour\n", report.result("peaks"));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  {
    const Kokkos::ScopeGuard guard(argc, argv);
    Subdomain own;
    simulate(own, argc > 1 ? argv[1] : ".");
    MPI_Comm_free(&own.grid);
  }
  MPI_Finalize();
}
