// A host code that uses tessella::tessella alone.
#include <cstdint>
#include <cstdio>
#include <tessella/tessella.hpp>

int cells_of_a_ball() {
  const Kokkos::DefaultExecutionSpace exec;
  const Kokkos::View<std::uint8_t***> in("in", 20, 30, 40), out("out", 20, 30, 40);
  tessella::for_each(
      "app::seed", exec, in, KOKKOS_LAMBDA(int i, int j, int k) { in(i, j, k) = i == 9 && j == 9 && k == 9; });
  tessella::dilate(exec, in, out, tessella::ball(3));
  int cells = 0;
  tessella::reduce(
      "app::count", exec, out, KOKKOS_LAMBDA(int i, int j, int k, int& sum) { sum += out(i, j, k); }, cells);
  return cells;
}

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard guard(argc, argv);
  const int cells = cells_of_a_ball();
  std::printf("a ball of radius 3 has %d cells\n", cells);
  return cells == 123 ? 0 : 1;
}
