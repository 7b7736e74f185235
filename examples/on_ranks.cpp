// A host program that runs a problem on its own communicator and its own Views: mpirun -n 3 on_ranks
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <tessella/distributed/mpi.hpp>
#include <tessella/problem/problem.hpp>
#include <tessella/tessella.hpp>

using Exec = Kokkos::DefaultExecutionSpace;
using tessella::Index;

/// Rank r holds r + 1 rows, each full of its own number. The field is all of them, in the order of the ranks.
bool grow_rows(MPI_Comm communicator) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(communicator, &rank);
  MPI_Comm_size(communicator, &size);
  const Index first = rank * (rank + 1) / 2;
  const Index last = size * (size + 1) / 2 - 1;
  const Kokkos::View<Index**> rows("rows", rank + 1, 8);
  tessella::for_each(
      "number", Exec(), rows, KOKKOS_LAMBDA(Index y, Index x) { rows(y, x) = first + y; });

  tessella::Problem problem = tessella::Problem::parse(R"(
steps:
  - dilate: {input: u, output: u, element: {box: 3}}
  - reduce: {name: least, min: u}
)");
  problem.bind("u", rows);
  const tessella::Report report = problem.run(Exec(), {.ranks = tessella::ranks_of(communicator)});

  // Each row has taken the number of the next, wherever that was.
  const auto grown = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), rows);
  bool right = report.result("least") == (last > 0 ? 1 : 0);
  for (Index y = 0; y <= rank; ++y) right &= grown(y, 7) == std::min(first + y + 1, last);
  return right;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  // The first rank works alone, and the others together.
  MPI_Comm group = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0 ? 0 : 1, rank, &group);
  bool right = false;
  {
    const Kokkos::ScopeGuard guard(argc, argv);
    right = grow_rows(group);
  }
  std::printf("rank %d: %s\n", rank, right ? "right" : "WRONG");
  MPI_Comm_free(&group);
  MPI_Finalize();
  return right ? 0 : 1;
}
