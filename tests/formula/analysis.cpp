#include <gtest/gtest.h>

#include <algorithm>
#include <numbers>

#include "tessella/formula/detail/analysis/eigenvalues.hpp"
#include "tessella/formula/detail/analysis/faces.hpp"
#include "tessella/formula/detail/analysis/ranges.hpp"
#include "tessella/formula/detail/ir/lower.hpp"

namespace tessella::test {
namespace {

using namespace detail;

/// A formula of the field u, on 10 × 10 cells.
struct Lowered final : Names {
  explicit Lowered(const std::string& formula, Type given_type = Type::float64) : type(given_type) {
    root = lower(parse_formula(formula), *this, {2, {1, 10, 10}}, true, graph);
  }
  std::optional<Symbol> find(const std::string& name) override {
    return name == "u" ? std::optional(Symbol{Symbol::Kind::field, 0, 0, type}) : std::nullopt;
  }
  double fixed_value(int /*scalar*/) override { return 0; }
  std::vector<std::string> all() const override { return {}; }
  std::vector<Range> ranges() const {
    return ranges_of(graph, {[&](const Read&) { return Range::of_type(type); }, {}, {1, 10, 10}});
  }

  Type type;
  Graph graph;
  int root;
};

bool keeps(const FaceRule& rule, const std::string& formula) {
  const Lowered lowered(formula);
  return std::ranges::all_of(std::array{0, 1}, [&](int side) {
    return obeys_rule(lowered.graph, lowered.root, {2, side, 1, {rule}}, rule);
  });
}

TEST(FormulaFaces, AMaximumWithZeroIsNotOdd) {
  EXPECT_FALSE(keeps({Rule::dirichlet}, "max(u, 0)"));
  EXPECT_FALSE(keeps({Rule::dirichlet}, "u + max(u, 0) + max(-u, 0) - 2 * max(0 * u, 0)"));
  EXPECT_TRUE(keeps({Rule::dirichlet}, "max(u, 0) - max(0, -u)"));
}

TEST(FormulaFaces, OnlySymmetricFormulasReflect) {
  for (const char* formula : {"u^3 - u - laplacian(u, 8)", "sqrt(d_dx(u)^2 + d_dy(u)^2)", "u[1, 0] * y",
                              "max(u[0, -1], u, u[0, 1])", "abs(u[0, 1] - u) + abs(u - u[0, -1])", "u + random(1)"})
    EXPECT_TRUE(keeps({Rule::reflect}, formula)) << formula;
  for (const char* formula :
       {"u[0, 1] - u", "d_dx(u)", "u * x", "where(u > 1e9, u[0, 1], 0)", "max(u[0, 1], 1e9)", "u + 1e-30 * u[0, 1]"})
    EXPECT_FALSE(keeps({Rule::reflect}, formula)) << formula;
}

TEST(FormulaFaces, ValuesOnFacesSurviveOnlyFormulasThatKeepThem) {
  EXPECT_TRUE(keeps({Rule::dirichlet, 300}, "0.9 * u + 0.05 * (u[0, 1] + u[0, -1])"));
  EXPECT_TRUE(keeps({Rule::dirichlet, 0}, "tanh(u) + u^3"));
  EXPECT_TRUE(keeps({Rule::neumann, 0.3}, "u + 0.1 * laplacian(u) + 7"));
  EXPECT_TRUE(keeps({Rule::constant, 0}, "u > 0.5"));
  EXPECT_FALSE(keeps({Rule::dirichlet, 300}, "u / 300"));
  EXPECT_FALSE(keeps({Rule::dirichlet, 0}, "u^2"));
  EXPECT_FALSE(keeps({Rule::neumann, 0.3}, "2 * u"));
  EXPECT_FALSE(keeps({Rule::constant, 0}, "u < 0.5"));
  EXPECT_FALSE(keeps({Rule::nearest}, "laplacian(u)"));
}

TEST(FormulaRanges, TellWhetherATypeHoldsAFormula) {
  const auto fits = [](const char* formula) {
    const Lowered lowered(formula, Type::uint8);
    return lowered.ranges()[lowered.root].fits(Type::uint8);
  };
  for (const char* formula : {"255 - u", "where(u > 3, u, 0)", "round(u / 2)", "min(2 * u, 255)", "(u + ix) % 256"})
    EXPECT_TRUE(fits(formula)) << formula;
  for (const char* formula : {"u + 1", "u / 2", "-u", "where(u > 3, u, nan)", "u % u", "min(max(floor(1 / u), 0), 9)"})
    EXPECT_FALSE(fits(formula)) << formula;
}

TEST(FormulaRanges, TellWhereALargeWholeNumberMatters) {
  const auto rounds = [](const char* formula, Exactness exactness) {
    const Lowered lowered(formula, Type::int64);
    return first_inexact(lowered.graph, lowered.root, lowered.ranges(), exactness) >= 0;
  };
  EXPECT_TRUE(rounds("where(ix > 3, u, 0)", Exactness::fields));
  EXPECT_TRUE(rounds("0.5 * (u - u[0, 1])", Exactness::inner));
  EXPECT_TRUE(rounds("u % 2", Exactness::inner));
  EXPECT_FALSE(rounds("where(u != 0, 1, 2)", Exactness::value));
  EXPECT_FALSE(rounds("u * 1e-9", Exactness::value));
  EXPECT_FALSE(rounds("u + 1", Exactness::inner));
}

void expect_eigenvalues(const ComplexMatrix& matrix, const std::vector<Complex>& expected, double tolerance) {
  const std::vector<Complex> found = eigenvalues(matrix);
  for (const Complex value : expected) {
    const auto is_near = [&](Complex other) { return std::abs(other - value) < tolerance; };
    EXPECT_EQ(std::ranges::count_if(found, is_near), std::ranges::count_if(expected, is_near)) << value;
  }
}

TEST(Eigenvalues, OfCyclesAndOfDefectiveMatrices) {
  const Complex turn = std::polar(1.0, 2 * std::numbers::pi / 3);
  expect_eigenvalues({{0, 1, 0}, {0, 0, 1}, {1, 0, 0}}, {1, turn, turn * turn}, 1e-12);
  // Two leapfrog schemes, for a constant field.
  expect_eigenvalues({{2, -1, 0, 0}, {1, 0, 0, 0}, {0, 0, 2, -1}, {0, 0, 1, 0}}, {1, 1, 1, 1}, 1e-7);
  expect_eigenvalues({{2, 1, 1}, {1, 2, 1}, {1, 1, 2}}, {4, 1, 1}, 1e-12);
}

}  // namespace
}  // namespace tessella::test
