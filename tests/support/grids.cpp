#include "grids.hpp"

#include <algorithm>

#include "tessella/core/detail/text.hpp"

namespace tessella::test {
namespace {

constexpr std::size_t guard = 512;
constexpr std::byte garbage{0xff};

}  // namespace

std::vector<Space> spaces() {
  std::vector<Space> all{Space::default_instance(Space::Kind::host)};
  if (has_device) all.insert(all.begin(), Space::default_instance(Space::Kind::device));
  return all;
}

Cells Cells::part(const Box3& cells) const {
  Cells result(rank, cells.extents());
  each_cell(cells, [&](const Index3& cell) { result[cell - cells.begin] = (*this)[cell]; });
  return result;
}

std::pair<long double, long double> range_of(Type type) {
  return visit_type(type, []<class T>(T) { return std::pair<long double, long double>(lowest<T>, highest<T>); });
}

Index3 Random::shape(int rank, const Index3& most) {
  Index3 sides{1, 1, 1};
  for (int axis = 3 - rank; axis < 3; ++axis) sides[axis] = between(1, most[axis]);
  return sides;
}

Cells Random::cells(int rank, const Index3& shape, Type type, bool specials) {
  Cells result(rank, shape);
  const double density = pick<double>({0.002, 0.05, 0.5, 0.95, 0.998});
  const double rarity = specials ? pick<double>({0.002, 0.05, 0.7}) : 0;
  // Few outliers keep the results of wide windows apart.
  const bool peaked = chance(0.5);
  for (long double& value : result.values) {
    if (type == Type::boolean) {
      value = chance(density) ? 1 : 0;
    } else if (is_float(type)) {
      value = stored_value(type, 100 * (unit() - 0.5));
      if (chance(rarity))
        value = pick<double>(
            {not_a_number<double>, -not_a_number<double>, not_a_number<double>, highest<double>, lowest<double>});
    } else {
      const auto [low, high] = range_of(type);
      const long double spread = static_cast<long double>(engine_()) * 0x1p-63L - 1;
      value = std::rint((low + high) / 2 + (high - low) / 2 * (peaked ? std::pow(spread, 15) : spread));
    }
  }
  return result;
}

FaceRules Random::faces(int rank, const std::vector<Rule>& rules, Type type) {
  const auto face = [&] {
    const FaceRule plain{pick(rules), cells(1, {1, 1, 1}, type, chance(0.1)).values[0]};
    if (plain.rule != Rule::robin) return plain;
    return robin_rule(pick<double>({0, 1, 4}), pick<double>({0.5, 1}), static_cast<double>(plain.value));
  };
  const FaceRule common = face();
  const bool mixed = chance(0.4);
  FaceRules result{};
  for (int axis = 3 - rank; axis < 3; ++axis) {
    result[axis] = {mixed ? face() : common, mixed ? face() : common};
    if (result[axis][0].rule == Rule::periodic || result[axis][1].rule == Rule::periodic)
      result[axis] = {{{Rule::periodic}, {Rule::periodic}}};
  }
  return result;
}

Box3 Random::piece(const Box3& box) {
  Box3 part{};
  for (int axis = 0; axis < 3; ++axis) {
    part.begin[axis] = between(box.begin[axis], box.end[axis] - 1);
    part.end[axis] = between(part.begin[axis] + 1, box.end[axis]);
  }
  return part;
}

Random::Placement Random::placement() {
  Placement result{pick<Order>({{}, {}, {{2, 1, 0}}, {{2, 1, 0}}, {{1, 0, 2}}, {{0, 2, 1}}}), {}, chance(0.1) ? 2 : 1};
  if (chance(0.3)) result.gaps = {0, between(0, 2), between(0, 5)};
  return result;
}

Resident::Resident(const Space& space, const Cells& cells, Type type, const Random::Placement& placement)
    : space_(space) {
  const Array padded = packed_array(nullptr, type, cells.rank, {{}, cells.shape + placement.gaps}, placement.order);
  image_.assign(padded.bytes() * placement.step + 2 * guard, garbage);
  array_ = {image_.data() + guard, type, cells.rank, cells.box(), padded.stride};
  for (Index& stride : array_.stride.values) stride *= placement.step;
  visit_type(type, [&]<class T>(T) {
    each_cell(cells.box(), [&](const Index3& cell) { *array_.at<T>(cell) = static_cast<T>(cells[cell]); });
  });
  memory_ = space.allocate("tessella::test", image_.size());
  space.upload(memory_.get(), image_.data(), image_.size());
  array_.data = memory_.get() + guard;
}

Cells Resident::read() const {
  std::vector<std::byte> now(image_.size());
  space_.download(now.data(), memory_.get(), now.size());
  const Array copy = array_.with_data(now.data() + guard);
  Cells cells(read_small_array(copy));
  each_cell(copy.box, [&](const Index3& cell) { std::fill_n(copy.address(cell), size_of(copy.type), garbage); });
  EXPECT_EQ(std::count(now.begin(), now.end(), garbage), std::ssize(now)) << "bytes outside the array were written";
  return cells;
}

void run(const Space& space, const Operation& operation, const Array& in, const Array& out) {
  std::vector<std::byte> bytes(operation.workspace_bytes() + guard, garbage);
  const Buffer workspace = space.allocate("tessella::test", bytes.size());
  space.upload(workspace.get(), bytes.data(), bytes.size());
  run_unary(operation, in, out, workspace.get());
  space.download(bytes.data(), workspace.get() + operation.workspace_bytes(), guard);
  EXPECT_EQ(std::count(bytes.begin(), bytes.begin() + guard, garbage), static_cast<Index>(guard))
      << operation.algorithm() << " wrote beyond its workspace";
}

testing::AssertionResult agree(const Cells& actual, const Cells& expected, double tolerance) {
  if (actual.shape != expected.shape)
    return testing::AssertionFailure() << "the shape is " << shape_text(actual.shape, 3);
  long double scale = 0;
  for (const long double value : expected.values)
    scale = std::isfinite(value) ? std::max(scale, std::abs(value)) : scale;
  Index wrong = 0;
  std::string first;
  each_cell(actual.box(), [&](const Index3& cell) {
    const long double a = actual[cell];
    const long double b = expected[cell];
    if (a == b || (is_nan(a) && is_nan(b)) || std::abs(a - b) <= tolerance * scale) return;
    if (wrong++ == 0) first = text(shape_text(cell, 3), " is ", a, ", not ", b);
  });
  if (wrong == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << wrong << " of " << shape_text(actual.shape, 3) << " cells differ; " << first;
}

}  // namespace tessella::test
