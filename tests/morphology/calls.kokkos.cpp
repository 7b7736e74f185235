#include "views.hpp"

namespace tessella::test {
namespace {

Resident line(const std::vector<long double>& values, Type type) {
  return {default_space(), Cells(SmallArray{1, {1, 1, std::ssize(values)}, values}), type, {{}, {}, 1}};
}

TEST(Calls, DistancesTakeABoundary) {
  const Resident in = line({0, 1, 1, 1, 1, 1, 1, 1}, Type::uint8);
  const Resident out = line(std::vector<long double>(8), Type::float32);
  distance(Exec(), strided<std::uint8_t*>(in), strided<float*>(out), {.boundary = Boundary::periodic()});
  EXPECT_EQ(out.read().values, (std::vector<long double>{0, 1, 2, 3, 4, 3, 2, 1}));
  local_thickness(Exec(), strided<std::uint8_t*>(in), strided<float*>(out), {.boundary = Boundary::constant(0)});
  EXPECT_EQ(out.read().values, (std::vector<long double>{0, 4, 4, 4, 4, 4, 4, 4}));
  expect_error("float32",
               [&] { distance(Exec(), strided<std::uint8_t*>(in), strided<float*>(out), {.spacing = 1e200}); });
}

TEST(Calls, ADifferenceMayGoToATypeThatHoldsIt) {
  const Resident in = line({-100, 100}, Type::int8);
  const Resident same_size = line({0, 0}, Type::uint8);
  const Resident wider = line({0, 0}, Type::float32);
  gradient(Exec(), strided<std::int8_t*>(in), strided<std::uint8_t*>(same_size), box(3));
  gradient(Exec(), strided<std::int8_t*>(in), strided<float*>(wider), box(3));
  EXPECT_EQ(same_size.read().values, (std::vector<long double>{200, 200}));
  EXPECT_EQ(wider.read().values, (std::vector<long double>{200, 200}));
}

}  // namespace
}  // namespace tessella::test
