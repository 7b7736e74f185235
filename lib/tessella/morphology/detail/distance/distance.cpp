#include "tessella/morphology/detail/distance/distance.hpp"

#include <algorithm>

#include "tessella/distributed/detail/distribution.hpp"
#include "tessella/morphology/detail/distance/ghost_check.hpp"
#include "tessella/morphology/detail/distance/sweeps.hpp"
#include "tessella/morphology/detail/plan/choose.hpp"

namespace tessella::detail {
namespace {

using Seed = EnvelopeRule::Seed;
using Finish = EnvelopeRule::Finish;

/// Of the lines that the sweeps run along.
Index3 lengths_of(const Job& job) { return is_on_blocks(job) ? job.shape : job.in.box.extents(); }

/// The longest offset on an axis that can decide a result.
Index longest_offset(const Index3& shape, const FaceRules& rules, int axis) {
  const bool walled = rules[axis][0].rule == Rule::constant || rules[axis][1].rule == Rule::constant;
  return walled ? shape[axis] : shape[axis] - 1;
}

/// A sweep for each axis that has such an offset and a finite weight, in the order of `axes`; at least one.
std::vector<Sweep> sweeps_of(const Index3& shape, const Spacing& weights, const FaceRules& rules, const Order& axes,
                             const EnvelopeRule& common) {
  std::vector<Sweep> sweeps;
  for (const int axis : {axes.logical[2], axes.logical[1], axes.logical[0]}) {
    if (longest_offset(shape, rules, axis) < 1 || std::isinf(weights[axis])) continue;
    sweeps.push_back({axis, common, rules[axis]});
    sweeps.back().rule.weight = weights[axis];
  }
  if (sweeps.empty())
    sweeps.push_back({static_cast<int>(std::min_element(shape.values, shape.values + 3) - shape.values), common});
  return sweeps;
}

/// The least sum of weight × d² to a seed. `ends` has the seed, the cap and the finish.
OperationPtr plan_squared_distance(const Job& job, const Spacing& weights, const FaceRules& rules,
                                   const EnvelopeRule& ends, const char* name) {
  const Index3 shape = lengths_of(job);
  bool whole = true;
  double largest = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (longest_offset(shape, rules, axis) < 1 || std::isinf(weights[axis])) continue;
    whole &= weights[axis] == std::rint(weights[axis]);
    largest += weights[axis] * std::pow(static_cast<double>(longest_offset(job.shape, rules, axis)), 2);
  }
  // Sums that are exact may follow memory; others follow the logical order, so that they round alike in any layout.
  const bool exact = whole && std::min(largest, ends.cap) < 0x1p24;
  const Order memory = is_on_blocks(job) ? job.distribution->order() : working_order(job);
  std::vector<Sweep> sweeps =
      sweeps_of(shape, weights, rules, exact ? memory : Order{}, {.scale = ends.scale, .cap = ends.cap});
  sweeps.front().rule.seed = ends.seed;
  sweeps.back().rule.finish = ends.finish;
  // A float64 that is not zero may round to zero as a float32.
  const bool single = exact && job.in.type != Type::float64 && job.out.type != Type::float64;
  return plan_sweeps(job, single ? Type::float32 : Type::float64, sweeps, name);
}

/// Whether no face adds a winning cell that is nearer than the one which it copies.
bool faces_add_nothing(const Pass& pass) {
  return std::all_of(pass.rules.begin(), pass.rules.end(), [&](const auto& axis) {
    return std::none_of(axis.begin(), axis.end(), [&](const FaceRule& face) {
      return face.rule == Rule::periodic || (face.rule == Rule::constant && (face.value != 0) != pass.erodes);
    });
  });
}

/// A constant other than 0 is no wall, and adds nothing.
FaceRules walls_of(FaceRules rules) {
  for (auto& axis : rules) {
    for (FaceRule& face : axis) face = face.rule == Rule::constant && face.value != 0 ? FaceRule{} : face;
  }
  return rules;
}

void require_float32_distances(const Index3& shape, const Spacing& spacing, const FaceRules& rules) {
  using Limits = std::numeric_limits<float>;
  double diagonal = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const auto cells = static_cast<double>(longest_offset(shape, rules, axis));
    diagonal = std::hypot(diagonal, std::max(cells, 0.0) * spacing[axis]);
    if (cells > 0 && (spacing[axis] < Limits::min() || diagonal > Limits::max()))
      fail("distances are float32, which cannot hold them at the spacing ", spacing[axis], "; give it in another unit");
  }
}

/// A job that is no smaller than any piece of the pass.
Job job_of(const Pass& pass) {
  const auto array = [&](const Index3& shape) {
    return packed_array(nullptr, Type::boolean, 3, {{}, shape}, pass.order);
  };
  return {pass.space, array(pass.shape), array(pass.shape), pass.shape};
}

}  // namespace

double finest_spacing(const Spacing& spacing, const Index3& shape) {
  double finest = highest<double>;
  for (int axis = 0; axis < 3; ++axis) {
    if (!(spacing[axis] > 0) || std::isinf(spacing[axis]))
      fail("a spacing is positive and finite, not ", spacing[axis]);
    if (shape[axis] > 1) finest = std::min(finest, spacing[axis]);
  }
  return std::isinf(finest) ? 1 : finest;
}

OperationPtr plan_distance(const Job& job, const Spacing& spacing, const FaceRules& rules) {
  if (job.ghosts.any()) return plan_distance_within_ghosts(job, spacing, rules);
  const double unit = finest_spacing(spacing, job.shape);
  const FaceRules walls = walls_of(rules);
  require_float32_distances(job.shape, spacing, walls);
  Spacing weights{};
  for (int axis = 0; axis < 3; ++axis) weights[axis] = std::pow(spacing[axis] / unit, 2);
  return plan_squared_distance(job, weights, walls, {.seed = Seed::at_zeros, .finish = Finish::root, .scale = unit},
                               "envelopes");
}

OperationPtr plan_ball_by_distance(const Pass& pass, const ElementSpec& element) {
  const Box3& reach = pass.window.reach();
  if (pass.in_type != Type::boolean || !faces_add_nothing(pass) || reach.begin + reach.end != Index3{1, 1, 1})
    return nullptr;
  Spacing weights{1, 1, 1};
  if (element.kind == ElementSpec::Kind::ball && !element.size.empty()) {
    const auto radii = element_size(element, pass.rank);
    const double largest = *std::max_element(radii.begin(), radii.end());
    for (int axis = 0; axis < 3; ++axis) weights[axis] = std::pow(largest / radii[axis], 2);
  }
  for (int axis = 0; axis < 3; ++axis) weights[axis] = reach.extent(axis) > 1 ? weights[axis] : highest<double>;
  if (reach == no_reach) return nullptr;

  // The window is such a ball if every member is nearer than every other offset.
  double member = 0;
  double other = highest<double>;
  each_cell(grown(reach, 1), [&](const Index3& offset) {
    double sum = 0;
    for (int axis = 0; axis < 3; ++axis)
      sum += offset[axis] == 0 ? 0 : weights[axis] * static_cast<double>(offset[axis] * offset[axis]);
    if (reach.contains(offset) && pass.window.has(offset)) {
      member = std::max(member, sum);
    } else {
      other = std::min(other, sum);
    }
  });
  if (!(other > member * (1 + 1e-12))) return nullptr;
  const double cap = member + std::min(other - member, 2.0) / 2;
  return plan_squared_distance(job_of(pass), weights, {},
                               {.seed = pass.erodes ? Seed::at_zeros : Seed::at_others,
                                .finish = pass.erodes ? Finish::beyond_cap : Finish::within_cap,
                                .cap = cap},
                               "squared distances");
}

OperationPtr plan_paraboloid(const Job& job, const Morphology& what, const std::vector<bool>& erosions) {
  const Spacing weights = element_size(what.element, job.in.rank);
  if (what.element.origin.padded(job.in.rank, 0, "the origin") != std::array<Index, 3>{})
    fail("a paraboloid has no bound, so it takes no origin");
  std::vector<Sweep> sweeps;
  for (const bool erodes : erosions) {
    const auto once = sweeps_of(lengths_of(job), weights, what.rules, {},
                                {.skips_nan = what.nan == Nan::skip, .sign = erodes ? 1.0 : -1.0});
    for (Index i = 0; i < what.iterations; ++i) sweeps.insert(sweeps.end(), once.begin(), once.end());
  }
  return plan_sweeps(job, Type::float64, sweeps, "envelopes");
}

}  // namespace tessella::detail
