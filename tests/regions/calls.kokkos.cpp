#include "views.hpp"

// The public calls, on Views with any order of axes and with gaps. The driver's tests have the random cases.
namespace tessella::test {
namespace {

Cells image(const std::vector<std::vector<long double>>& rows) {
  Cells cells(2, {1, std::ssize(rows), std::ssize(rows[0])});
  each_cell(cells.box(), [&](const Index3& at) { cells[at] = rows[at[1]][at[2]]; });
  return cells;
}

const Cells picture = image({{0, 5, 5, 0, 2}, {7, 0, 5, 0, 0}, {7, 0, 0, 9, 9}});
const Cells labels = image({{0, 1, 1, 0, 2}, {3, 0, 1, 0, 0}, {3, 0, 0, 4, 4}});

template <class T>
struct Image : Resident {
  Image(const Cells& cells, Random& random) : Resident(default_space(), cells, type_of<T>(), random.placement()) {}
  Unmanaged<T**> view = strided<T**>(*this);
};

class RegionCalls : public testing::TestWithParam<unsigned> {
 protected:
  Random random{GetParam()};
  Exec exec;
};
INSTANTIATE_TEST_SUITE_P(Layouts, RegionCalls, testing::Range(0U, 6U));

TEST_P(RegionCalls, Label) {
  const Image<int> in(picture, random), out(picture, random);
  const LabelPlan plan = plan_label(exec, in.view, out.view);
  EXPECT_EQ(plan.run(in.view, out.view), 4);
  EXPECT_TRUE(agree(out.read(), labels));
  EXPECT_EQ(label(exec, in.view, out.view, {.connectivity = 2}), 2);
  EXPECT_EQ(label(exec, in.view, out.view, {.boundary = Boundary::periodic()}), 2);
  EXPECT_EQ(label(exec, in.view, in.view, {.connectivity = 2, .by_value = true}), 4);
  EXPECT_TRUE(agree(in.read(), labels));
}

TEST_P(RegionCalls, MeasureAndSelect) {
  const Image<std::int16_t> parts(labels, random), kept(labels, random);
  const Image<float> intensity(picture, random);
  const RegionTable table = measure(exec, parts.view, intensity.view, {.spacing = {2, 1}, .origin = 10});
  EXPECT_EQ(table.values<int>("label"), (std::vector{1, 2, 3, 4}));
  EXPECT_EQ(table.values("volume"), (std::vector<double>{6, 2, 4, 4}));
  EXPECT_EQ(table[2]["centroid_y"], 13);
  EXPECT_EQ(table[3]["mean"], 9);
  EXPECT_EQ(measure(exec, parts.view, {.columns = {"euler"}}).names(), (std::vector<std::string>{"label", "euler"}));
  expect_error("no column 'surface'", [&] { table.column("surface"); });

  select(exec, parts.view, intensity.view, kept.view, [](const auto& region) { return region["max"] > 6; });
  EXPECT_TRUE(agree(kept.read(), image({{0, 0, 0, 0, 0}, {3, 0, 0, 0, 0}, {3, 0, 0, 4, 4}})));
  select(exec, parts.view, parts.view, [](const auto& region) { return region["size_rank"] <= 2; },
         {.columns = {"size_rank"}});
  EXPECT_TRUE(agree(parts.read(), image({{0, 1, 1, 0, 0}, {3, 0, 1, 0, 0}, {3, 0, 0, 0, 0}})));

  const Image<bool> left(image({{1, 1, 0, 0}, {1, 1, 0, 0}}), random), far(image({{0, 0, 0, 1}, {0, 0, 0, 1}}), random);
  EXPECT_NEAR(surface(exec, left.view, {.spacing = 3, .boundary = Boundary::periodic()}), 12, 0.7);
  EXPECT_EQ(surface(exec, left.view, far.view), 0);
}

TEST_P(RegionCalls, Floods) {
  const Image<double> mask(picture, random), seed(image({{0, 3, 0, 0, 0}, {0, 0, 0, 0, 0}, {0, 0, 0, 0, 8}}), random);
  const Image<int> basins(labels, random);
  const Image<bool> peaks(labels, random);
  const Plan plan = plan_reconstruct(exec, seed.view, mask.view, seed.view);
  plan.run(seed.view, mask.view, seed.view);
  EXPECT_TRUE(agree(seed.read(), image({{0, 5, 5, 0, 0}, {5, 0, 5, 0, 0}, {5, 0, 0, 8, 8}})));
  expect_error("takes 3 Views", [&] { plan.run(seed.view, mask.view); });
  const Kokkos::View<int**, Exec> a("a", 3, 5), b("b", 3, 5), c("c", 3, 5);
  expect_error("overlap", [&] { plan_reconstruct(exec, a, b, c).run(a, c, c); });

  maxima(exec, mask.view, peaks.view, {.height = 2});
  EXPECT_TRUE(agree(peaks.read(), image({{0, 0, 0, 0, 0}, {0, 0, 0, 0, 0}, {0, 0, 0, 1, 1}})));
  maxima(exec, mask.view, peaks.view);
  watershed(exec, mask.view, peaks.view, mask.view, basins.view, {.connectivity = 2, .descend = true});
  EXPECT_TRUE(agree(basins.read(), image({{0, 2, 2, 0, 1}, {2, 0, 3, 0, 0}, {2, 0, 0, 3, 3}})));

  const Image<std::uint8_t> pit(image({{9, 4, 9}, {9, 1, 9}, {9, 9, 2}}), random), pits(pit.read(), random);
  minima(exec, pit.view, pits.view, {.connectivity = 1});
  EXPECT_TRUE(agree(pits.read(), image({{0, 0, 0}, {0, 1, 0}, {0, 0, 1}})));
  fill_holes(exec, pit.view, pit.view);
  EXPECT_TRUE(agree(pit.read(), image({{9, 4, 9}, {9, 4, 9}, {9, 9, 2}})));
}

TEST_P(RegionCalls, Levels) {
  const Image<std::uint8_t> in(picture, random), classes(picture, random);
  EXPECT_EQ(threshold(exec, in.view), std::vector{2.0});
  EXPECT_EQ(threshold(exec, in.view, classes.view, {.classes = 3}), (std::vector{2.0, 5.0}));
  EXPECT_TRUE(agree(classes.read(), image({{0, 1, 1, 0, 0}, {2, 0, 1, 0, 0}, {2, 0, 0, 2, 2}})));
  EXPECT_EQ(median_of(exec, in.view), 2);
  EXPECT_EQ(percentile_of(exec, in.view, 75), 6);
  EXPECT_DOUBLE_EQ(std_of(exec, in.view), std::sqrt(339.0 / 15 - 49.0 * 49 / 225));
}

TEST_P(RegionCalls, Filters) {
  const Image<int> in(picture, random);
  const Image<double> inner(image({{0, 0, 0}}), random), half(image({{0}, {0}, {0}}), random);
  local_mean(exec, in.view, inner.view, box(3), {.boundary = Boundary::ghosts(1)});
  EXPECT_TRUE(agree(inner.read(), image({{29.0L / 9, 24.0L / 9, 30.0L / 9}}), 1e-15));
  local_std(exec, in.view, inner.view, diamond(1), {.boundary = Boundary::ghosts(1)});
  EXPECT_TRUE(agree(inner.read(), image({{std::sqrt(8.24L), std::sqrt(6.0L), std::sqrt(13.36L)}}), 1e-15));
  resize(exec, in.view, half.view, Resample::max);
  EXPECT_TRUE(agree(half.read(), image({{5}, {7}, {9}})));

  const Image<double> ramp(image({{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}}), random);
  gaussian(exec, ramp.view, inner.view, {0, 0.5},
           {.boundary = Boundary().with(1, Boundary::ghosts(4)), .spacing = 0.5, .order = {0, 1}, .physical = true});
  EXPECT_TRUE(agree(inner.read(), image({{2, 2, 2}}), 1e-3));
}

TEST(RegionEdgeCases, NameTheCauseOfAnError) {
  Random random(0);
  const Image<std::int8_t> in(picture, random), small(image({{1, 1}}), random);
  const Exec exec;
  expect_error("one shape", [&] { watershed(exec, in.view, small.view, in.view); });
  expect_error("one shape", [&] { label(exec, in.view, small.view); });
  expect_error("from 1 to the rank", [&] { label(exec, in.view, in.view, {.connectivity = 3}); });
  expect_error("beyond any ghost", [&] { fill_holes(exec, in.view, in.view, {.boundary = Boundary::ghosts(1)}); });
  expect_error("constant", [&] { threshold(exec, small.view); });
  expect_error("a spacing is positive", [&] { surface(exec, in.view, {.spacing = 0}); });
}

TEST(RegionEdgeCases, TakeViewsWithoutCells) {
  const Kokkos::View<int**, Exec> none("none", 0, 5);
  const Exec exec;
  EXPECT_EQ(label(exec, none, none), 0);
  EXPECT_EQ(measure(exec, none).rows(), 0U);
  EXPECT_EQ(surface(exec, none), 0);
  EXPECT_TRUE(std::isnan(median_of(exec, none)));
  EXPECT_NO_THROW(watershed(exec, none, none, none));
  EXPECT_NO_THROW(resize(exec, none, none));
}

}  // namespace
}  // namespace tessella::test
