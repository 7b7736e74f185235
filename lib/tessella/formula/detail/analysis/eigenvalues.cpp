#include "tessella/formula/detail/analysis/eigenvalues.hpp"

#include <algorithm>
#include <tuple>

namespace tessella::detail {
namespace {

constexpr int most_steps = 200;

/// The eigenvalue of the last 2 × 2 block that is nearer to its last entry.
Complex wilkinson_shift(const ComplexMatrix& a, std::size_t last) {
  const Complex half = (a[last - 1][last - 1] - a[last][last]) / 2.0;
  const Complex root = std::sqrt(half * half + a[last - 1][last] * a[last][last - 1]);
  return a[last][last] + (std::abs(half + root) < std::abs(half - root) ? half + root : half - root);
}

/// Replaces the first `n` rows and columns, which are QR + shift, by RQ + shift.
void qr_step(ComplexMatrix& a, std::size_t n, Complex shift) {
  struct Rotation {
    std::size_t i, j;
    Complex c, s;
  };
  std::vector<Rotation> rotations;
  for (std::size_t i = 0; i < n; ++i) a[i][i] -= shift;
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = i + 1; j < n; ++j) {
      if (a[j][i] == 0.0) continue;
      const double length = std::hypot(std::abs(a[i][i]), std::abs(a[j][i]));
      const Rotation turn = rotations.emplace_back(Rotation{i, j, a[i][i] / length, a[j][i] / length});
      for (std::size_t k = 0; k < n; ++k)
        std::tie(a[i][k], a[j][k]) =
            std::pair(std::conj(turn.c) * a[i][k] + std::conj(turn.s) * a[j][k], turn.c * a[j][k] - turn.s * a[i][k]);
    }
  }
  for (const auto& [i, j, c, s] : rotations) {
    for (std::size_t k = 0; k < n; ++k)
      std::tie(a[k][i], a[k][j]) =
          std::pair(c * a[k][i] + s * a[k][j], std::conj(c) * a[k][j] - std::conj(s) * a[k][i]);
  }
  for (std::size_t i = 0; i < n; ++i) a[i][i] += shift;
}

}  // namespace

std::vector<Complex> eigenvalues(ComplexMatrix matrix) {
  std::vector<Complex> values;
  for (std::size_t n = matrix.size(); n > 0; --n) {
    const std::vector<Complex>& row = matrix[n - 1];
    for (int step = 1; step <= most_steps; ++step) {
      double rest = 0;
      for (std::size_t k = 0; k + 1 < n; ++k) rest += std::abs(row[k]);
      if (rest <= 1e-22 * (1 + std::abs(row[n - 1]))) break;
      // Now and then another shift, for the matrices that Wilkinson's leaves as they are.
      qr_step(matrix, n, wilkinson_shift(matrix, n - 1) + (step % 10 == 0 ? Complex(0.6, 0.3) * rest : 0.0));
    }
    values.push_back(row[n - 1]);
  }
  return values;
}

}  // namespace tessella::detail
