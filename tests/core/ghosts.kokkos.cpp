// Boundary::ghosts: a call on a block with ghosts gives the cells that it gives on the whole array.
#include "tessella/solve/solve.hpp"
#include "views.hpp"

namespace tessella::test {
namespace {

using Volume = Unmanaged<float***>;
using Call = std::function<void(const Volume&, const Volume&, const Boundary&)>;

constexpr Index3 whole_shape{17, 19, 46};

/// A block of an array, with ghosts at the faces where it is cut and `outer` at the others.
struct GhostedBlock {
  Box3 inner, stored;
  Boundary boundary;

  GhostedBlock(Random& random, Index width, const Boundary& outer) : inner{{}, whole_shape}, stored(inner) {
    for (int axis = 0; axis < 3; ++axis) {
      const bool low = random.chance(0.7);
      const bool high = random.chance(0.7);
      if (low) inner.begin[axis] = width + (stored.begin[axis] = random.between(0, 2));
      if (high) inner.end[axis] = (stored.end[axis] -= random.between(0, 2)) - width;
      boundary = boundary.with(axis, low ? Boundary::ghosts(width) : outer, high ? Boundary::ghosts(width) : outer);
    }
  }

  /// The stored cells of `before`, with the interior's from `after`.
  Cells with_interior(Cells before, const Cells& after) const {
    each_cell(inner, [&](const Index3& cell) { before[cell] = after[cell]; });
    return before.part(stored);
  }
};

/// Into the interior's shape, into the input's shape, and in place.
void expect_as_on_whole(Random& random, const Cells& cells, Index width, const Boundary& outer, const Call& call) {
  const Space space = default_space();
  const Resident all(space, cells, Type::float32);
  const Resident all_out(space, cells, Type::float32);
  call(strided<float***>(all), strided<float***>(all_out), outer);
  const Cells expected = all_out.read();

  for (int trial = 0; trial < 4; ++trial) {
    const GhostedBlock block(random, width, outer);
    const auto placement = random.placement();
    const Resident in(space, cells.part(block.stored), Type::float32, placement);
    const Resident interior(space, cells.part(block.inner), Type::float32, placement);
    const Resident ghosted(space, cells.part(block.stored), Type::float32, random.placement());
    for (const Resident* out : {&interior, &ghosted, &in})
      call(strided<float***>(in), strided<float***>(*out), block.boundary);
    EXPECT_TRUE(agree(interior.read(), expected.part(block.inner), 1e-6));
    EXPECT_TRUE(agree(ghosted.read(), block.with_interior(cells, expected), 1e-6));
    EXPECT_TRUE(agree(in.read(), block.with_interior(cells, expected), 1e-6));
  }
}

/// It needs just so many ghosts.
void expect_reach(Index reach, const Boundary& outer, const Call& call) {
  Random random(static_cast<unsigned>(reach));
  const Cells cells = random.cells(3, whole_shape, Type::uint8);
  for (const Index width : {reach, reach + 1}) expect_as_on_whole(random, cells, width, outer, call);
  const Resident in(default_space(), cells, Type::float32);
  expect_error(text("has a reach of ", reach), [&] {
    call(strided<float***>(in), strided<float***>(in), outer.with(2, outer, Boundary::ghosts(reach - 1)));
  });
}

TEST(Ghosts, Morphology) {
  const Exec exec;
  for (const Boundary& outer : {Boundary::reflect(), Boundary::constant(9), Boundary::ignore()}) {
    expect_reach(2, outer, [&](auto in, auto out, auto faces) { dilate(exec, in, out, ball(2), {.boundary = faces}); });
    expect_reach(3, outer, [&](auto in, auto out, auto faces) {
      erode(exec, in, out, box(3), {.boundary = faces, .iterations = 3});
    });
    expect_reach(4, outer, [&](auto in, auto out, auto faces) { opening(exec, in, out, box(5), {.boundary = faces}); });
    expect_reach(2, outer,
                 [&](auto in, auto out, auto faces) { gradient(exec, in, out, diamond(2), {.boundary = faces}); });
    expect_reach(4, outer, [&](auto in, auto out, auto faces) {
      white_tophat(exec, in, out, rolling_ball(2, 5), {.boundary = faces});
    });
    expect_reach(1, outer, [&](auto in, auto out, auto faces) { median(exec, in, out, box(3), {.boundary = faces}); });
    expect_reach(1, outer,
                 [&](auto in, auto out, auto faces) { percentile(exec, in, out, box(3), 20, {.boundary = faces}); });
  }
}

struct Skewed {
  KOKKOS_FUNCTION float operator()(const Neighbours<float, 3>& n) const {
    return n(-2, 1, 0) + 2 * n(0, -1, 2) + 3 * n(1, 2, -2);
  }
};

TEST(Ghosts, FiltersAndStencils) {
  const Exec exec;
  const Kokkos::View<double***, Kokkos::HostSpace> weights("weights", 3, 3, 3);
  for (int i = 0; i < 27; ++i) weights.data()[i] = i * i % 7;
  for (const Boundary& outer : {Boundary::mirror(), Boundary::dirichlet(3), Boundary::neumann(-2)}) {
    expect_reach(2, outer, [&](auto in, auto out, auto faces) { gaussian(exec, in, out, 0.5, {.boundary = faces}); });
    expect_reach(1, outer,
                 [&](auto in, auto out, auto faces) { convolve(exec, in, out, weights, {.boundary = faces}); });
    expect_reach(2, outer,
                 [&](auto in, auto out, auto faces) { apply_stencil<2>("skewed", exec, in, out, faces, Skewed()); });
  }
}

struct Column {
  KOKKOS_FUNCTION float operator()(const Neighbours<float, 1>& n) const { return static_cast<float>(n.index(0)); }
};

TEST(Ghosts, AStencilsIndexIsThatOfItsOutput) {
  const Resident in(default_space(), Cells(1, {1, 1, 7}), Type::float32);
  for (const Index length : {3, 7}) {
    const Resident out(default_space(), Cells(1, {1, 1, length}), Type::float32);
    apply_stencil<1>("column", Exec(), strided<float*>(in), strided<float*>(out), Boundary::ghosts(2), Column());
    EXPECT_EQ(out.read().values,
              (length == 3 ? std::vector<long double>{0, 1, 2} : std::vector<long double>{0, 0, 2, 3, 4, 0, 0}));
  }
}

TEST(Ghosts, DistancesAreExactOrRefused) {
  const Exec exec;
  Random random(5);
  Cells cells(3, whole_shape);
  each_cell(cells.box(), [&](const Index3& cell) {
    cells[cell] = (cell[0] + cell[1] + cell[2]) % 4 != 0 && random.chance(0.9) ? 1 : 0;
  });
  const Call far = [&](auto in, auto out, auto faces) { distance(exec, in, out, {.boundary = faces}); };
  const Call thick = [&](auto in, auto out, auto faces) { local_thickness(exec, in, out, {.boundary = faces}); };
  expect_as_on_whole(random, cells, 2, Boundary::reflect(), far);
  expect_as_on_whole(random, cells, 5, Boundary::constant(0), thick);

  std::ranges::fill(cells.values, 1);
  cells[{8, 9, 20}] = 0;
  const Resident in(default_space(), cells, Type::float32);
  for (const Call& call : {far, thick}) {
    expect_error("may go beyond the 3 ghost cells",
                 [&] { call(strided<float***>(in), strided<float***>(in), Boundary::ghosts(3)); });
    EXPECT_TRUE(agree(in.read(), cells));
  }
}

/// Small blocks with narrow ghosts and unequal spacings, where what lies beyond the ghosts often matters.
TEST(Ghosts, NoDistanceOrThicknessDependsOnCellsBeyondThem) {
  Random random(7);
  const Space space = default_space();
  int accepted = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    const Index width = random.between(0, 3);
    const Index3 beyond{random.between(0, 1) * 3, 3, 0};
    const Index3 first{beyond[0] > 0 ? 3 + width : 0, 3 + width, 0};
    Cells cells(3, first + Index3{random.between(1, 3), random.between(1, 3), random.between(1, 4)});
    const Box3 stored{beyond, cells.box().end}, inner{first, cells.box().end};
    const double solid = random.unit();
    each_cell(cells.box(),
              [&](const Index3& cell) { cells[cell] = !stored.contains(cell) || random.chance(solid) ? 1 : 0; });
    const auto step = [&] { return std::pow(2.5, static_cast<double>(random.between(-1, 1))); };
    const double z = step(), y = step(), x = step();
    const auto computed = [&](const Box3& from, const Box3& to, const Boundary& faces) {
      const Resident in(space, cells.part(from), Type::float32);
      const Resident out(space, cells.part(to), Type::float32);
      if (trial % 3 == 0) {
        distance(Exec(), strided<float***>(in), strided<float***>(out), {.spacing = {z, y, x}, .boundary = faces});
      } else {
        local_thickness(Exec(), strided<float***>(in), strided<float***>(out),
                        {.spacing = {z, y, x}, .boundary = faces});
      }
      return out.read();
    };
    const Boundary outer = Boundary::reflect(), ghosts = Boundary::ghosts(width);
    const Cells expected = computed(cells.box(), cells.box(), outer).part(inner);
    try {
      EXPECT_TRUE(
          agree(computed(stored, inner, outer.with(0, beyond[0] > 0 ? ghosts : outer, outer).with(1, ghosts, outer)),
                expected, 1e-6))
          << trial;
      ++accepted;
    } catch (const Error& error) {
      EXPECT_NE(std::string(error.what()).find("may go beyond"), std::string::npos) << error.what();
    }
  }
  EXPECT_GT(accepted, 300);
}

TEST(Ghosts, ASolveKeepsThemFixed) {
  Random random(6);
  const Space space = default_space();
  Cells k(3, whole_shape), source(3, whole_shape);
  for (long double& value : k.values) value = 0.1 + random.unit();
  for (long double& value : source.values) value = random.unit();
  const auto solved = [&](const Cells& start, const Box3& box, const Box3& source_box, const Boundary& faces) {
    const Resident u(space, start.part(box), Type::float64);
    const Resident own_k(space, k.part(box), Type::float64);
    const Resident own_source(space, source.part(source_box), Type::float64);
    solve(Exec(), strided<double***>(u), strided<double***>(own_k), strided<double***>(own_source),
          {.boundary = faces, .tolerance = 1e-11});
    return u.read();
  };
  const Cells zeros(3, whole_shape);
  const Cells expected = solved(zeros, zeros.box(), zeros.box(), Boundary::dirichlet(2));
  for (const Index width : {1, 3}) {
    const GhostedBlock block(random, width, Boundary::dirichlet(2));
    Cells start = expected;
    each_cell(block.inner, [&](const Index3& cell) { start[cell] = 0; });
    EXPECT_TRUE(agree(solved(start, block.stored, width == 1 ? block.inner : block.stored, block.boundary),
                      expected.part(block.stored), 1e-8));
  }
  expect_error("has a reach of 1", [&] { solved(zeros, zeros.box(), zeros.box(), Boundary::ghosts(0)); });
}

TEST(Ghosts, MisuseIsRefused) {
  const Exec exec;
  const Resident first(default_space(), Cells(3, {6, 7, 8}), Type::float32);
  const Resident second(default_space(), Cells(3, {5, 6, 7}), Type::float32);
  const Volume in = strided<float***>(first);
  const Volume other = strided<float***>(second);
  expect_error("at least 0 ghost cells", [] { Boundary::ghosts(-1); });
  expect_error("too few for 4 and 4 ghost cells",
               [&] { dilate(exec, in, in, box(3), {.boundary = Boundary::ghosts(4)}); });
  expect_error("(4, 5, 6) without its ghosts",
               [&] { dilate(exec, in, other, box(3), {.boundary = Boundary::ghosts(1)}); });
  expect_error("(4, 5, 6) without its ghosts",
               [&] { apply_stencil<2>("skewed", exec, in, other, Boundary::ghosts(1), Skewed()); });
  expect_error("no bound", [&] { dilate(exec, in, in, paraboloid(1), {.boundary = Boundary::ghosts(1)}); });
  expect_error("Extent::valid",
               [&] { dilate(exec, in, other, box(2), {.boundary = Boundary::ghosts(1), .extent = Extent::valid}); });
}

}  // namespace
}  // namespace tessella::test
