#include <algorithm>

#include "tessella/arrays/detail/copy/copy.hpp"

#include "trials.hpp"

namespace tessella::test {
namespace {

TEST(Copy, BetweenAnyLayoutsAndTypes) {
  Trials trials(31);
  for (const Type from : all_types) {
    for (const Type to : all_types) {
      for (int rank = 1; rank <= 3; ++rank) {
        const Cells in = trials.random.cells(
            rank, trials.random.shape(rank, {rank == 3 ? 70 : 1, rank == 3 ? 5 : 150, 90}), from, true);
        Cells expected = in;
        const auto [low, high] = range_of(to);
        for (long double& value : expected.values) {
          if (to == Type::boolean) {
            value = value != 0 ? 1 : 0;
          } else if (is_float(to)) {
            value = to == Type::float32 ? static_cast<float>(value) : static_cast<double>(value);
          } else {
            value = is_nan(value) ? 0 : std::clamp(std::rint(value), low, high);
          }
        }
        trials.expect(in, from, to, expected, plan_copy, 0, false);
      }
    }
  }
  EXPECT_TRUE(trials.used("transposing tiles"));
}

TEST(Copy, FillLeavesGapsAlone) {
  Random random(32);
  for (const Space& space : spaces()) {
    for (const Type type : all_types) {
      Cells expected(3, random.shape(3, {4, 5, 70}));
      const Resident array(space, expected, type, random.placement());
      fill_cells(space, array.array(), 2.5);
      std::fill(expected.values.begin(), expected.values.end(), type == Type::boolean ? 1 : (is_float(type) ? 2.5 : 2));
      EXPECT_TRUE(agree(array.read(), expected));
    }
  }
}

}  // namespace
}  // namespace tessella::test
