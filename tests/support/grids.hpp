#pragma once
#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "tessella/core/detail/array/small_array.hpp"
#include "tessella/core/detail/exec/operation.hpp"
#include "tessella/core/detail/grid/edges.hpp"

// Arrays as plain numbers on the host, and the means to put them before a kernel in any type, layout and space.
namespace tessella::test {

using namespace detail;

/// The default space, and the host's if that is another.
std::vector<Space> spaces();

inline const std::vector<Type> all_types{Type::boolean, Type::int8,    Type::uint8,  Type::int16,
                                         Type::uint16,  Type::int32,   Type::uint32, Type::int64,
                                         Type::uint64,  Type::float32, Type::float64};

struct Cells : SmallArray {
  Cells(int given_rank, const Index3& given_shape)
      : SmallArray{given_rank, given_shape, std::vector<long double>(volume(given_shape))} {}
  explicit Cells(SmallArray array) : SmallArray(std::move(array)) {}

  Box3 box() const { return {{}, shape}; }
  long double& operator[](const Index3& cell) { return values[(cell[0] * shape[1] + cell[1]) * shape[2] + cell[2]]; }
  long double operator[](const Index3& cell) const {
    return values[(cell[0] * shape[1] + cell[1]) * shape[2] + cell[2]];
  }
  Cells part(const Box3& cells) const;
};

/// The lowest and the highest value of a type.
std::pair<long double, long double> range_of(Type type);

class Random {
 public:
  /// With --gtest_shuffle, the run's own seed counts too, so that --gtest_repeat tries new cases.
  explicit Random(unsigned seed)
      : engine_(seed + (GTEST_FLAG_GET(shuffle) ? 1000 * testing::UnitTest::GetInstance()->random_seed() : 0)) {}

  Index between(Index least, Index most) {
    return least + static_cast<Index>(engine_() % static_cast<std::uint64_t>(most - least + 1));
  }
  double unit() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  bool chance(double probability) { return unit() < probability; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[between(0, static_cast<Index>(choices.size()) - 1)];
  }

  /// Sides up to `most`, and 1 on the axes that the rank lacks.
  Index3 shape(int rank, const Index3& most);
  /// Over the type's whole range. With `specials`, floats hold some NaNs and infinities.
  Cells cells(int rank, const Index3& shape, Type type, bool specials = false);
  /// Each face's rule is one of `rules`, or all are the same.
  FaceRules faces(int rank, const std::vector<Rule>& rules, Type type);
  Box3 piece(const Box3& box);

  /// A layout: any order of the axes, perhaps with gaps between rows or cells.
  struct Placement {
    Order order;
    Index3 gaps;
    Index step;
  };
  Placement placement();

 private:
  std::mt19937_64 engine_;
};

/// An array in a space's memory, among guard bytes.
class Resident {
 public:
  Resident(const Space& space, const Cells& cells, Type type, const Random::Placement& placement = {{}, {}, 1});

  const Array& array() const { return array_; }
  /// Also expects that no byte outside the array has changed.
  Cells read() const;

 private:
  Space space_;
  Buffer memory_;
  std::vector<std::byte> image_;
  Array array_;
};

/// Runs with a workspace of garbage, and expects that the operation stays inside it.
void run(const Space& space, const Operation& operation, const Array& in, const Array& out);

/// Equal, with NaN equal to NaN; or within `tolerance` times the largest finite expected value.
testing::AssertionResult agree(const Cells& actual, const Cells& expected, double tolerance = 0);

}  // namespace tessella::test
