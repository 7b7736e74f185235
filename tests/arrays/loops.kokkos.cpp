#include "tessella/core/detail/gpu/device.hpp"
#include "views.hpp"

namespace tessella::test {

const std::vector<Tile> odd_tiles{{}, {128, 1, 1}, {1, 1, 128}, {8, 8, 8}, {3, 5, 7}, {1000, 1000, 1000}, 1};

template <class View>
void add_indices(const View& x, const Tile& tile) {
  for_each("test", Exec(), x, KOKKOS_LAMBDA(int i, int j, int k) { x(i, j, k) += 1e6 * i + 1e3 * j + k; }, {tile});
}

template <class View>
double weighted_sum(const View& x, const Tile& tile) {
  double sum = -1;
  reduce("test", Exec(), x, KOKKOS_LAMBDA(int i, int j, int k, double& partial) { partial += x(i, j, k) * (i + 1); },
         sum, {tile});
  return sum;
}

TEST(Loops, KeepTheLogicalOrderInAnyLayoutAndTile) {
  Random random(51);
  for (int i = 0; i < 28; ++i) {
    // The default tile gets long rows, for which a GPU has a mapping of its own.
    const Index3 long_rows = i == 0 ? Index3{481, 5, 3} : Index3{random.between(1, 9), 5, random.between(384, 520)};
    Cells cells(3, i % odd_tiles.size() == 0 ? long_rows : random.shape(3, {70, 9, 70}));
    const Resident x(default_space(), cells, Type::float64, i % 4 == 0 ? left_placement : random.placement());
    const Tile& tile = odd_tiles[i % odd_tiles.size()];
    if (i % 4 == 0) {
      add_indices(Unmanaged<double***, Kokkos::LayoutLeft>(x.array().at<double>({}), cells.shape[0], cells.shape[1],
                                                           cells.shape[2]),
                  tile);
    } else {
      add_indices(strided<double***>(x), tile);
    }
    long double sum = 0;
    each_cell(cells.box(), [&](const Index3& cell) {
      sum += (cell[0] + 1) * (cells[cell] = dot(cell, {1'000'000, 1000, 1}));
    });
    EXPECT_TRUE(agree(x.read(), cells));
    EXPECT_EQ(weighted_sum(strided<const double***>(x), tile), sum);
  }
}

Index sum_of_products(const Box<2>& box) {
  Index sum = -1;
  reduce(
      "test", Exec(), box, KOKKOS_LAMBDA(Index i, Index j, Index & partial) { partial += i * j * j; }, sum);
  return sum;
}

int least_index(const Box<1>& box) {
  int least = 0;
  reduce(
      "test", Exec(), box, KOKKOS_LAMBDA(int i, int& partial) { partial = i < partial ? i : partial; },
      Kokkos::Min<int>(least));
  return least;
}

void mark(const Box<2>& box, const Unmanaged<int**>& x) {
  for_each<Kokkos::LayoutLeft>(
      "test", Exec(), box, KOKKOS_LAMBDA(int i, int j) { x(i + 3, j + 2) += 1; });
}

TEST(Loops, TakeNegativeAndEmptyBoxes) {
  EXPECT_EQ(sum_of_products({{-3, -2}, {1, 2}}), -36);
  EXPECT_EQ(sum_of_products({{5, 0}, {2, 9}}), 0);
  EXPECT_EQ(sum_of_products({{Index{1} << 40, 1}, {(Index{1} << 40) + 1, 2}}), Index{1} << 40);
  EXPECT_EQ(least_index({{-700}, {900}}), -700);
  expect_error("tessella::Index", [] { least_index({{0}, {Index{1} << 32}}); });

  const Resident x(default_space(), Cells(2, {1, 2, 3}), Type::int32);
  mark({{-3, -1}, {-2, 1}}, strided<int**>(x));
  mark({{0, 0}, {0, 4}}, strided<int**>(x));
  EXPECT_EQ(x.read().values, (std::vector<long double>{0, 1, 1, 0, 0, 0}));
}

void multiply_add(const Unmanaged<const float***>& a, const Unmanaged<const std::uint8_t***>& b,
                  const Unmanaged<float***>& out, const Tile& tile) {
  transform("test", Exec(), a, b, out, KOKKOS_LAMBDA(float p, std::uint8_t q) { return 2 * p + static_cast<float>(q); },
            {tile});
}

TEST(Transform, MixesLayoutsAndWorksInPlace) {
  Random random(52);
  for (int i = 0; i < 42; ++i) {
    const Index3 shape = random.shape(3, {20, 20, 70});
    const Cells a = random.cells(3, shape, Type::int16);
    const Cells b = random.cells(3, shape, Type::uint8);
    const auto common = random.placement();
    const auto placement = [&] { return i % 2 == 0 ? common : random.placement(); };
    const Resident first(default_space(), a, Type::float32, placement());
    const Resident second(default_space(), b, Type::uint8, placement());
    const Resident third(default_space(), a, Type::float32, placement());
    const Resident& out = i % 3 == 0 ? first : third;
    multiply_add(strided<const float***>(first), strided<const std::uint8_t***>(second), strided<float***>(out),
                 i < 21 ? Tile() : odd_tiles[i % odd_tiles.size()]);
    Cells expected = a;
    each_cell(a.box(), [&](const Index3& cell) { expected[cell] = 2 * a[cell] + b[cell]; });
    EXPECT_TRUE(agree(out.read(), expected));
  }
}

void negate(const Unmanaged<int*>& in, const Unmanaged<int*>& out) {
  transform(
      "test", Exec(), in, out, KOKKOS_LAMBDA(int v) { return -v; });
}

TEST(Transform, ShiftedOverlapIsRight) {
  const Cells cells = Random(53).cells(1, {1, 1, 5000}, Type::int16);
  const Resident x(default_space(), cells, Type::int32);
  const Unmanaged<int*> head = Kokkos::subview(strided<int*>(x), std::pair(0, 4999));
  const Unmanaged<int*> tail = Kokkos::subview(strided<int*>(x), std::pair(1, 5000));
  negate(head, tail);
  Cells expected = cells;
  for (std::size_t i = 1; i < 5000; ++i) expected.values[i] = -cells.values[i - 1];
  EXPECT_TRUE(agree(x.read(), expected));
  copy(Exec(), tail, head);
  std::copy(expected.values.begin() + 1, expected.values.end(), expected.values.begin());
  EXPECT_TRUE(agree(x.read(), expected));
  expect_error("shape (4999)", [&] { negate(head, strided<int*>(x)); });
}

/// Each cell becomes a difference of the codes of two cells in its halo.
template <class View>
void through_scratch(const View& out, const Tile& tile) {
  for_each_tile<double>(
      "test", Exec(), out, {1, 0, 2},
      KOKKOS_LAMBDA(const ScratchTile<double, View>& t) {
        t.each(t.with_halo(), [&](int i, int j, int k) { t(i, j, k) = (1e4 * i + 100 * j + k) * (i + k); });
        t.each(t.box(), [&](int i, int j, int k) { out(i, j, k) = t(i + 1, j, k + 2) - t(i - 1, j, k - 2); });
      },
      {tile});
}

TEST(Loops, TilesHaveScratchWithAHalo) {
  Random random(54);
  const auto code = [](const Index3& cell) { return dot(cell, {10000, 100, 1}) * (cell[0] + cell[2]); };
  for (const Tile& tile : odd_tiles) {
    Cells cells(3, random.shape(3, {50, 30, 90}));
    const Resident right(default_space(), cells, Type::float64);
    const Resident left(default_space(), cells, Type::float64, left_placement);
    through_scratch(strided<double***>(right), tile);
    through_scratch(Unmanaged<double***, Kokkos::LayoutLeft>(left.array().at<double>({}), cells.shape[0],
                                                             cells.shape[1], cells.shape[2]),
                    tile);
    each_cell(cells.box(), [&](const Index3& cell) {
      cells[cell] = code(cell + Index3{1, 0, 2}) - code(cell - Index3{1, 0, 2});
    });
    EXPECT_TRUE(agree(right.read(), cells));
    EXPECT_TRUE(agree(left.read(), cells));
  }
}

Index count_marked(const Kokkos::View<std::uint8_t*>& x) {
  for_each(
      "test", Exec(), x, KOKKOS_LAMBDA(Index i) { x(i) = i >= Index{1} << 31 ? 1 : 0; });
  transform(
      "test", Exec(), x, x, KOKKOS_LAMBDA(std::uint8_t v) { return static_cast<std::uint8_t>(3 * v); });
  Index sum = 0;
  reduce(
      "test", Exec(), x, KOKKOS_LAMBDA(Index i, Index & partial) { partial += x(i); }, sum);
  return sum;
}

TEST(Large, LoopsOverMoreCellsThanAnIntCounts) {
  if (available_memory(default_space()) < std::size_t{3} << 30) GTEST_SKIP() << "this needs 3 GiB";
  EXPECT_EQ(count_marked(Kokkos::View<std::uint8_t*>(Kokkos::view_alloc(Kokkos::WithoutInitializing, "x"),
                                                     (std::size_t{1} << 31) + 1001)),
            3003);
}

}  // namespace tessella::test
