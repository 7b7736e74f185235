// A blur along the first axis and then one along the last, as two passes over memory and as one.
// usage: two_stage_blur [SIDE]
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <tessella/tessella.hpp>

using Exec = Kokkos::DefaultExecutionSpace;
using Volume = Kokkos::View<float***, Kokkos::LayoutRight>;

void blur_in_two_passes(const Exec& exec, const Volume& in, const Volume& between, const Volume& out) {
  const auto inner = tessella::interior(tessella::box_of(out), 1);
  auto needed = inner;
  needed.begin[2] -= 1;
  needed.end[2] += 1;
  tessella::for_each(
      "blur::first", exec, between, needed,
      KOKKOS_LAMBDA(int i, int j, int k) { between(i, j, k) = in(i - 1, j, k) + in(i, j, k) + in(i + 1, j, k); });
  tessella::for_each(
      "blur::second", exec, out, inner, KOKKOS_LAMBDA(int i, int j, int k) {
        out(i, j, k) = (between(i, j, k - 1) + between(i, j, k) + between(i, j, k + 1)) * (1.0F / 9);
      });
}

void blur_fused(const Exec& exec, const Volume& in, const Volume& out) {
  const auto inner = tessella::interior(tessella::box_of(out), 1);
  auto needed = inner;
  needed.begin[2] -= 1;
  needed.end[2] += 1;
  tessella::for_each_tile<float>(
      "blur::fused", exec, out, {0, 0, 1}, KOKKOS_LAMBDA(const tessella::ScratchTile<float, Volume>& tile) {
        tile.each(intersection(tile.with_halo(), needed),
                  [&](int i, int j, int k) { tile(i, j, k) = in(i - 1, j, k) + in(i, j, k) + in(i + 1, j, k); });
        tile.each(intersection(tile.box(), inner), [&](int i, int j, int k) {
          out(i, j, k) = (tile(i, j, k - 1) + tile(i, j, k) + tile(i, j, k + 1)) * (1.0F / 9);
        });
      });
}

template <class Work>
double median_milliseconds(const Exec& exec, const Work& work) {
  double times[9];
  for (double& time : times) {
    exec.fence();
    const Kokkos::Timer timer;
    work();
    exec.fence();
    time = 1e3 * timer.seconds();
  }
  std::sort(std::begin(times), std::end(times));
  return times[4];
}

int compare(int n) {
  const Exec exec;
  const Volume in("in", n, n, n), between("between", n, n, n), plain("plain", n, n, n), fused("fused", n, n, n);
  tessella::for_each(
      "blur::fill", exec, in,
      KOKKOS_LAMBDA(int i, int j, int k) { in(i, j, k) = static_cast<float>((i * i + 7 * j + k * k) % 101); });
  const double two = median_milliseconds(exec, [&] { blur_in_two_passes(exec, in, between, plain); });
  const double one = median_milliseconds(exec, [&] { blur_fused(exec, in, fused); });
  int different = 0;
  tessella::reduce(
      "blur::compare", exec, fused,
      KOKKOS_LAMBDA(int i, int j, int k, int& count) { count += plain(i, j, k) != fused(i, j, k) ? 1 : 0; }, different);
  std::printf("%s, side %d: two passes %.3g ms, fused %.3g ms, gain %.2f; %d cells differ\n", Exec::name(), n, two, one,
              two / one, different);
  return different;
}

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard guard(argc, argv);
  return compare(argc > 1 ? std::max(3, std::atoi(argv[1])) : 512) == 0 ? 0 : 1;
}
