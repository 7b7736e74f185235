// The calls that the manual quotes, each on small Views and with a check of its answer.
#include <cmath>
#include <cstdio>
#include <numeric>
#include <tessella/tessella.hpp>
#include <vector>

using Volume = Kokkos::View<float***>;
using Image = Kokkos::View<float**>;

template <class View>
bool adds_up_to(const char* what, const View& view, double expected) {
  Kokkos::fence();
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
  const double sum = std::accumulate(host.data(), host.data() + host.size(), 0.0);
  std::printf("%s: the sum is %g, and should be %g\n", what, sum, expected);
  return std::abs(sum - expected) <= 1e-5 * expected;
}

bool grow_a_seed() {
  const Volume seeds("seeds", 9, 9, 9), balls("balls", 9, 9, 9);
  Kokkos::deep_copy(Kokkos::subview(seeds, 4, 4, 4), 1.0F);
  tessella::dilate(Kokkos::DefaultExecutionSpace(), seeds, balls, tessella::ball(3));
  return adds_up_to("a ball", balls, 123);
}

bool remove_a_speck() {
  const Volume in("in", 10, 10, 10), out("out", 10, 10, 10), smooth("smooth", 10, 10, 10);
  Kokkos::deep_copy(in, 2.0F);
  Kokkos::deep_copy(Kokkos::subview(in, 4, 4, 4), 99.0F);

  const Kokkos::DefaultExecutionSpace exec;
  tessella::opening(exec, in, out, tessella::ball({1, 3, 3}), {.boundary = tessella::Boundary::ignore()});
  tessella::gaussian(exec, out, smooth, 2.0);
  tessella::transform(
      "app::square", exec, smooth, smooth, KOKKOS_LAMBDA(float v) { return v * v; });
  return adds_up_to("squares", smooth, 4 * 1000);
}

bool cool_a_plate() {
  const Kokkos::DefaultExecutionSpace exec;
  const Image u("u", 8, 8), next("next", 8, 8);
  Kokkos::deep_copy(u, 1.0F);
  tessella::apply_stencil<1>(
      "app::heat", exec, u, next, tessella::Boundary::dirichlet(0),
      KOKKOS_LAMBDA(const tessella::Neighbours<float, 2>& n) {
        return n(0, 0) + 0.2F * (n(-1, 0) + n(1, 0) + n(0, -1) + n(0, 1) - 4 * n(0, 0));
      });
  return adds_up_to("heat", next, 64 - 32 * 0.4);  // 0.4 leaves through each outer face of a cell
}

bool reuse_a_plan() {
  const Kokkos::DefaultExecutionSpace exec;
  const Volume in("in", 21, 21, 21), out("out", 21, 21, 21);
  const std::vector<Volume> frames{in, Volume("last", 21, 21, 21)};
  Kokkos::deep_copy(Kokkos::subview(frames.back(), 10, 10, 10), 1.0F);

  const tessella::Plan plan = tessella::plan_dilate(exec, in, out, tessella::ball(10));
  for (const auto& frame : frames) plan.run(frame, out);
  return adds_up_to("the last frame", out, 4169);
}

bool measure_the_larger_region() {
  const Kokkos::DefaultExecutionSpace exec;
  const Image mask("mask", 8, 8);
  const Kokkos::View<int**> labels("labels", 8, 8);
  tessella::for_each(
      "app::draw", exec, mask, KOKKOS_LAMBDA(int i, int j) { mask(i, j) = i == j || i - j == 7; });

  const tessella::Index count = tessella::label(exec, mask, labels, {.connectivity = 2});
  tessella::select(exec, labels, labels, [](const tessella::RegionTable::Region& one) { return one["cells"] > 1; });
  const tessella::RegionTable table = tessella::measure(exec, labels, {.columns = {"volume"}, .spacing = 0.5});
  return count == 2 && table.values("volume") == std::vector{8 * 0.25};
}

bool treat_the_edge_apart() {
  const Kokkos::DefaultExecutionSpace exec;
  const Image u("u", 8, 8);
  const auto unchecked = KOKKOS_LAMBDA(int i, int j) { u(i, j) += 1; };
  const auto checked = KOKKOS_LAMBDA(int i, int j) { u(i, j) += 100; };

  const auto all = tessella::box_of(u);
  tessella::for_each("app::inside", exec, u, tessella::interior(all, 1), unchecked);
  for (const auto& part : tessella::edge(all, 1)) tessella::for_each("app::edge", exec, u, part, checked);
  return adds_up_to("interior and edge", u, 36 + 28 * 100);
}

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard guard(argc, argv);
  return grow_a_seed() && remove_a_speck() && cool_a_plate() && reuse_a_plan() && measure_the_larger_region() &&
                 treat_the_edge_apart()
             ? 0
             : 1;
}
