#include <algorithm>

#include "tessella/morphology/detail/distance/distance.hpp"
#include "trials.hpp"

namespace tessella::test {
namespace {

long double squared(const Index3& d, const Spacing& spacing) {
  long double sum = 0;
  for (int axis = 0; axis < 3; ++axis)
    sum += static_cast<long double>(d[axis] * d[axis]) * spacing[axis] * spacing[axis];
  return sum;
}

/// Of the nearest image, on a periodic axis.
Index3 offset_between(const Index3& a, const Index3& b, const Index3& shape, const FaceRules& rules) {
  Index3 offset = a - b;
  for (int axis = 0; axis < 3; ++axis) {
    if (rules[axis][0].rule == Rule::periodic)
      offset[axis] = std::min(std::abs(offset[axis]), shape[axis] - std::abs(offset[axis]));
  }
  return offset;
}

FaceRules some_walls(Random& random, int rank) {
  FaceRules rules = random.faces(rank, morphology_rules, Type::boolean);
  return random.chance(0.4) ? FaceRules{} : rules;
}

Cells squared_distances(const Cells& in, const Spacing& spacing, const FaceRules& rules) {
  Cells out = in;
  std::fill(out.values.begin(), out.values.end(), highest<double>);
  each_cell(in.box(), [&](const Index3& zero) {
    if (in[zero] != 0) return;
    each_cell(in.box(), [&](const Index3& cell) {
      out[cell] = std::min(out[cell], squared(offset_between(cell, zero, in.shape, rules), spacing));
    });
  });
  for (int face = 0; face < 6; ++face) {
    const int axis = face / 2;
    if (rules[axis][face % 2] != FaceRule{Rule::constant, 0}) continue;
    each_cell(in.box(), [&](const Index3& cell) {
      Index3 to_wall{};
      to_wall[axis] = face % 2 == 0 ? cell[axis] + 1 : in.shape[axis] - cell[axis];
      out[cell] = std::min(out[cell], squared(to_wall, spacing));
    });
  }
  return out;
}

Cells roots(Cells cells) {
  for (long double& value : cells.values) value = std::sqrt(value);
  return cells;
}

Cells with_zeros(Random& random, int rank, const Index3& most, Type type) {
  Cells cells(rank, random.shape(rank, most));
  std::fill(cells.values.begin(), cells.values.end(), type == Type::float64 ? 1e-300 : 1);
  for (Index i = random.pick<Index>({0, 1, 3, 20, 300}); i > 0; --i) cells[random.piece(cells.box()).begin] = 0;
  return cells;
}

TEST(Distance, IsExact) {
  Trials trials(11);
  for (int i = 0; i < 90; ++i) {
    const int rank = 1 + i % 3;
    const Type type = trials.random.pick(all_types);
    const Index3 most[] = {{1, 1, 9000}, {1, 300, 70}, {40, 20, 35}};
    const Cells in = with_zeros(trials.random, rank, most[rank - 1], type);
    const auto spacing = trials.random.pick<Spacing>({{1, 1, 1}, {0.3, 0.3, 0.3}, {3, 0.5, 0.5}, {0.7, 1.9, 1.1}});
    const FaceRules rules = some_walls(trials.random, rank);
    trials.expect(
        in, type, Type::float32, roots(squared_distances(in, spacing, rules)),
        [&](const Job& job) { return plan_distance(job, spacing, rules); }, 2e-7);
  }
}

/// A device stages such lines in its workspace, and the host takes the narrow ones singly.
TEST(Distance, AlongLongColumns) {
  Trials trials(14);
  for (const Index3& shape : {Index3{1, 1100, 21}, {2100, 2, 9}, {1, 4200, 3}, {1, 9, 8300}}) {
    Cells in(3, shape);
    std::ranges::fill(in.values, 1);
    for (int i = 0; i < 12; ++i) in[trials.random.piece(in.box()).begin] = 0;
    for (const Spacing& spacing : {Spacing{1, 1, 1}, {0.7, 1.9, 1.1}}) {
      trials.expect(
          in, Type::boolean, Type::float32, roots(squared_distances(in, spacing, {})),
          [&](const Job& job) { return plan_distance(job, spacing, {}); }, 2e-7);
    }
  }
}

TEST(Distance, LocalThickness) {
  Trials trials(12);
  for (int i = 0; i < 45; ++i) {
    const int rank = 1 + i % 3;
    const Index3 most[] = {{1, 1, 900}, {1, 24, 170}, {12, 18, 22}};
    const Cells in = with_zeros(trials.random, rank, most[rank - 1], Type::uint8);
    const auto spacing = trials.random.pick<Spacing>({{1, 1, 1}, {1, 1, 1}, {2, 0.5, 0.5}, {0.75, 1.5, 1}});
    const FaceRules rules = some_walls(trials.random, rank);
    const Cells radii = squared_distances(in, spacing, rules);
    Cells expected = radii;
    each_cell(in.box(), [&](const Index3& centre) {
      each_cell(in.box(), [&](const Index3& cell) {
        if (radii[centre] > expected[cell] &&
            squared(offset_between(cell, centre, in.shape, rules), spacing) < radii[centre])
          expected[cell] = radii[centre];
      });
    });
    trials.expect(
        in, Type::uint8, Type::float32, roots(expected),
        [&](const Job& job) { return plan_local_thickness(job, spacing, rules); }, 2e-7);
  }
}

Cells paraboloid(const Cells& in, double a, double sign, Nan nan) {
  Cells out = in;
  const auto nans = std::count_if(in.values.begin(), in.values.end(), is_nan<long double>);
  each_cell(in.box(), [&](const Index3& cell) {
    long double best = lowest<double>;
    each_cell(in.box(), [&](const Index3& other) {
      best = greater(best, sign * in[other] - a * squared(cell - other, {1, 1, 1}));
    });
    out[cell] = nans > (nan == Nan::skip ? in.box().size() - 1 : 0) ? not_a_number<double> : sign * best;
  });
  return out;
}

TEST(Distance, Paraboloids) {
  Trials trials(13);
  for (int i = 0; i < 90; ++i) {
    const int rank = 1 + i % 3;
    const Type type = trials.random.pick<Type>({Type::uint8, Type::int16, Type::int32, Type::float32, Type::float64});
    const Index3 most[] = {{1, 1, 1500}, {1, 50, 30}, {20, 6, 12}};
    const Cells in =
        trials.random.cells(rank, trials.random.shape(rank, most[rank - 1]), type, trials.random.chance(0.3));
    const auto a = trials.random.pick<double>({0, 0x1p-10, 0.375, 20});
    const Morphology what{.morph = i % 2 == 0 ? Morph::dilate : Morph::erode,
                          .element = {ElementSpec::Kind::paraboloid, a},
                          .nan = trials.random.pick<Nan>({Nan::propagate, Nan::skip})};
    Cells expected = paraboloid(in, a, i % 2 == 0 ? 1 : -1, what.nan);
    for (long double& value : expected.values) value = stored_value(type, value);
    trials.expect(
        in, type, type, expected, [&](const Job& job) { return plan_morphology(job, what); },
        is_float(type) ? 1e-15 : 0);
  }
}

}  // namespace
}  // namespace tessella::test
