#include <fmt/format.h>

#include "bench.hpp"

// Pull streaming with halfway bounce-back, and a BGK collision towards the linear equilibrium of Stokes flow.
namespace tessella::app {
namespace {

using detail::Index3;

/// In row-major order, so that the opposite of number q is 18 - q.
std::vector<Index3> velocities() {
  std::vector<Index3> all;
  detail::each_cell({{-1, -1, -1}, {2, 2, 2}}, [&](const Index3& c) {
    if (detail::dot(c, c) < 3) all.push_back(c);
  });
  return all;
}

std::string arriving(const Index3& c, int q) {
  return fmt::format("where(solid[{0}, {1}, {2}], f{3}, f{4}[{0}, {1}, {2}])", -c[0], -c[1], -c[2],
                     d3q19_velocities - 1 - q, q);
}

/// The sum of the terms whose factor is 1, less that of those whose factor is -1.
template <class Factor, class Term>
std::string signed_sum(int count, const Factor& factor, const Term& term) {
  std::string sum = "(0";
  for (int i = 0; i < count; ++i) {
    if (factor(i) != 0) sum += (factor(i) > 0 ? " + " : " - ") + term(i);
  }
  return sum + ")";
}

}  // namespace

std::string d3q19_definitions() {
  std::string table;
  for (const Index3& c : velocities()) table += fmt::format("[{}, {}, {}], ", c[0], c[1], c[2]);
  return "c: [" + table + R"(], inverse_weights: [3, 18, 36],
    'upstream(u, q)': 'u[-c(q, 0), -c(q, 1), -c(q, 2)]',
    arrived(q): 'where(upstream(solid, q), f(18 - q), upstream(f(q), q))',
    density: 'sum(arrived(q) for q in range(19))',
    momentum(a): 'sum(c(q, a) * arrived(q) for q in range(19))',
    equilibrium(q): '(density + 3 * sum(c(q, a) * momentum(a) for a in range(3)))
      / inverse_weights(sum(c(q, a)^2 for a in range(3)))')";
}

std::string d3q19_step() {
  const std::vector<Index3> c = velocities();
  const auto population = [&](int q) { return arriving(c[q], q); };
  const std::string density = signed_sum(
      d3q19_velocities, [](int) { return 1; }, population);
  const auto momentum = [&](int axis) {
    return signed_sum(
        d3q19_velocities, [&](int q) { return c[q][axis]; }, population);
  };
  std::string step = "update: {";
  for (int q = 0; q < d3q19_velocities; ++q) {
    constexpr int inverse_weights[] = {3, 18, 36};
    const std::string along = signed_sum(
        3, [&](int axis) { return c[q][axis]; }, momentum);
    step += fmt::format("f{0}: '{1} + 1.07 * (({2} + 3 * {3}) / {4} - {1})', ", q, population(q), density, along,
                        inverse_weights[detail::dot(c[q], c[q])]);
  }
  return step + "}";
}

}  // namespace tessella::app
