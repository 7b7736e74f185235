#include "reference.hpp"
#include "views.hpp"

namespace tessella::test {

Boundary boundary_of(const FaceRules& rules, int rank) {
  const auto one = [](const FaceRule& face) {
    const auto value = static_cast<double>(face.value);
    if (face.rule == Rule::robin) return Boundary::robin(face.a, face.b, value);
    const Boundary all[] = {Boundary::reflect(),        Boundary::mirror(),        Boundary::nearest(),
                            Boundary::periodic(),       Boundary::constant(value), Boundary::ignore(),
                            Boundary::dirichlet(value), Boundary::neumann(value)};
    return all[static_cast<int>(face.rule)];
  };
  Boundary boundary;
  for (int axis = 0; axis < rank; ++axis)
    boundary = boundary.with(axis, one(rules[3 - rank + axis][0]), one(rules[3 - rank + axis][1]));
  return boundary;
}

const std::vector<Rule> stencil_rules{Rule::reflect,  Rule::mirror,    Rule::nearest, Rule::periodic,
                                      Rule::constant, Rule::dirichlet, Rule::neumann, Rule::robin};

template <class View>
void corners(const View& in, const View& out, const Boundary& boundary, const StencilOptions& options) {
  apply_stencil<2>(
      "test", Exec(), in, out, boundary,
      KOKKOS_LAMBDA(const Neighbours<double, 3>& n) {
        return n(-2, 1, -1) + 3 * n(1, -2, 2) + 5 * n(0, 0, 1) + 7 * n(2, 2, 0) + static_cast<double>(n.index(0));
      },
      options);
}

template <class View>
void star(const View& in, const View& out, const Boundary& boundary, const StencilOptions& options) {
  apply_stencil<1>(
      "test", Exec(), in, out, boundary,
      KOKKOS_LAMBDA(const Neighbours<float, 3>& n) {
        return n(-1, 0, 0) + 2 * n(1, 0, 0) + 3 * n(0, -1, 0) + 4 * n(0, 1, 0) + 5 * n(0, 0, -1) + 6 * n(0, 0, 1) +
               7 * n(1, -1, 1);
      },
      options);
}

TEST(ApplyStencil, EveryBoundaryAtFacesAndCorners) {
  Random random(61);
  for (int i = 0; i < 120; ++i) {
    const bool wide = i % 2 == 0;
    Index3 shape = random.shape(3, i % 5 == 0 ? Index3{3, 3, 3} : Index3{20, 12, 90});
    if (i % 3 == 0) shape = {4 * random.between(1, 10), random.between(1, 9), 4 * random.between(1, 40)};
    const Cells in = random.cells(3, shape, Type::int8);
    const FaceRules rules = random.faces(3, stencil_rules, Type::int8);
    const Spacing spacing{0.5, 2, 0.25};
    const auto placement = random.placement();
    const Resident source(default_space(), in, wide ? Type::float64 : Type::float32, placement);
    const Resident target(default_space(), in, source.array().type,
                          random.chance(0.8) ? placement : random.placement());
    const Resident& out = random.chance(0.15) ? source : target;
    const StencilOptions options{{0.5, 2, 0.25}, random.pick<Tile>({{}, {}, {128, 1, 1}, {1, 1, 128}, {3, 5, 7}})};
    if (wide) {
      corners(strided<double***>(source), strided<double***>(out), boundary_of(rules, 3), options);
    } else {
      star(strided<float***>(source), strided<float***>(out), boundary_of(rules, 3), options);
    }
    Cells expected = in;
    each_cell(in.box(), [&](const Index3& cell) {
      const auto n = [&](Index z, Index y, Index x) {
        return padded_cell(in, rules, cell + Index3{z, y, x}, spacing).value_or(0);
      };
      expected[cell] = wide ? n(-2, 1, -1) + 3 * n(1, -2, 2) + 5 * n(0, 0, 1) + 7 * n(2, 2, 0) + cell[0]
                            : n(-1, 0, 0) + 2 * n(1, 0, 0) + 3 * n(0, -1, 0) + 4 * n(0, 1, 0) + 5 * n(0, 0, -1) +
                                  6 * n(0, 0, 1) + 7 * n(1, -1, 1);
    });
    const double rounding = wide ? 1e-14 : 1e-6;
    ASSERT_TRUE(agree(out.read(), expected, has_rule(rules, Rule::robin) ? rounding : 0)) << "case " << i;
  }
}

using Image = Unmanaged<int**, Kokkos::LayoutRight>;

void exchange(const Image& a, const Unmanaged<const std::uint8_t**>& b, const Image& p, const Image& q) {
  apply_stencil<1>(
      "test", Exec(), std::tuple(a, b), std::tuple(p, q), std::array{Boundary::periodic(), Boundary::constant(9)},
      KOKKOS_LAMBDA(const Neighbours<int, 2>& u, const Neighbours<std::uint8_t, 2>& v) {
        return Kokkos::Array<int, 2>{u(1, 0) + v(0, -1), u(0, 1) * v(-1, 1)};
      });
}

TEST(ApplyStencil, SeveralInputsAndOutputs) {
  Random random(62);
  for (const Index3 shape : {Index3{1, 19, 70}, {1, 21, 64}}) {
    const Cells a = random.cells(2, shape, Type::int16);
    const Cells b = random.cells(2, shape, Type::uint8);
    const Resident first(default_space(), a, Type::int32);
    const Resident second(default_space(), b, Type::uint8);
    const Resident p(default_space(), a, Type::int32);
    const Resident q(default_space(), a, Type::int32);
    const auto image = [&](const Resident& cells) { return Image(cells.array().at<int>({}), shape[1], shape[2]); };
    exchange(image(first), strided<const std::uint8_t**>(second), image(p), image(q));
    Cells sums = a;
    Cells products = a;
    each_cell(a.box(), [&](const Index3& cell) {
      const auto u = [&](Index y, Index x) {
        return padded_cell(a, BoundaryAccess::rules(Boundary::periodic(), 2), cell + Index3{0, y, x}).value_or(0);
      };
      const auto v = [&](Index y, Index x) {
        return padded_cell(b, BoundaryAccess::rules(Boundary::constant(9), 2), cell + Index3{0, y, x}).value_or(0);
      };
      sums[cell] = u(1, 0) + v(0, -1);
      products[cell] = u(0, 1) * v(-1, 1);
    });
    EXPECT_TRUE(agree(p.read(), sums));
    EXPECT_TRUE(agree(q.read(), products));
  }
}

void sum_of_nine(const Unmanaged<float*>& x, const Boundary& boundary) {
  apply_stencil<4>(
      "test", Exec(), x, x, boundary, KOKKOS_LAMBDA(const Neighbours<float, 1>& n) {
        float sum = 0;
        for (int d = -4; d <= 4; ++d) sum += n(d);
        return sum;
      });
}

TEST(ApplyStencil, ARowInPlace) {
  const Resident x(default_space(), Cells(SmallArray{1, {1, 1, 10}, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}}), Type::float32);
  sum_of_nine(strided<float*>(x), Boundary::periodic());
  EXPECT_EQ(x.read().values, (std::vector<long double>{49, 48, 47, 46, 45, 54, 53, 52, 51, 50}));
  expect_error("ignore", [&] { sum_of_nine(strided<float*>(x), Boundary::ignore()); });
}

using HostImage = Kokkos::View<float**, Kokkos::HostSpace>;

/// Reads the cell at an offset that is known only at run time.
struct Shifted {
  Index y, x;
  KOKKOS_FUNCTION float operator()(const Neighbours<float, 2>& n) const { return n(y, x); }
};

struct TwoRowsUp {
  KOKKOS_FUNCTION float operator()(const Neighbours<float, 2>& n) const { return n(0, 0) + n(-2, 1); }
};

TEST(ApplyStencil, AnOffsetBeyondTheReachThrowsOnTheHost) {
  const Kokkos::DefaultHostExecutionSpace host;
  const HostImage in("in", 40, 150);
  const HostImage out("out", 40, 150);
  const auto apply = [&](const auto& f) { apply_stencil<1>("test", host, in, out, Boundary::periodic(), f); };
  expect_error("'test' reads the offset (-2, 1), but its Reach is 1", [&] { apply(TwoRowsUp()); });
  expect_error("(0, 2)", [&] { apply(Shifted{0, 2}); });
  expect_error("(1099511627776, 0)", [&] { apply(Shifted{Index{1} << 40, 0}); });  // a read there would crash

  in(0, 0) = 7;
  apply(Shifted{1, -1});
  EXPECT_EQ(out(39, 1), 7.0F);
}

}  // namespace tessella::test
