#include "tessella/morphology/detail/plan/window.hpp"

#include <algorithm>
#include <cmath>

#include "tessella/core/detail/array/whole.hpp"

namespace tessella::detail {
namespace {

using Kind = ElementSpec::Kind;

constexpr double longest_side = 1e6;
constexpr double most_cells = 1 << 28;
constexpr double most_heights = 1 << 25;

Index3 given_shape(const ElementSpec& spec, int rank) {
  const SmallArray& first = spec.footprint ? *spec.footprint : *spec.heights;
  if (spec.footprint && spec.heights && (spec.heights->rank != first.rank || spec.heights->shape != first.shape)) {
    fail("the footprint has shape ", shape_text(first.shape, first.rank), ", but the heights have shape ",
         shape_text(spec.heights->shape, spec.heights->rank));
  }
  if (first.rank != rank) fail("the element has rank ", first.rank, ", but the array has rank ", rank);
  if (first.values.empty()) fail("the footprint is empty: it has shape ", shape_text(first.shape, rank));
  return first.shape;
}

Index3 shape_of(const ElementSpec& spec, int rank, const Index3& origin, const Index3& useful) {
  if (spec.kind == Kind::cells) return given_shape(spec, rank);
  const auto size = element_size(spec, rank);
  Index3 shape{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto radius = static_cast<Index>(size[axis] * (1 + radius_slack));
    const Index shift = std::abs(origin[axis]);
    shape[axis] = spec.kind == Kind::box ? static_cast<Index>(size[axis])
                                         : 2 * (lesser(radius - shift, useful[axis]) + shift) + 1;
  }
  const double cells = static_cast<double>(shape[0] * shape[1]) * static_cast<double>(shape[2]);
  const double most = spec.kind == Kind::rolling_ball ? most_heights : most_cells;
  if (spec.kind != Kind::box && cells > most) {
    fail("the element is too large: its shape ", shape_text(shape, rank), " has more than ", most, " cells");
  }
  return shape;
}

void require_whole(long double height, Type type) {
  if (is_nan(height) || (height == std::rint(height) && !std::isinf(height))) return;
  fail("the height ", height, " is not a whole number, but the array is ", type_name(type),
       "; use a float type such as float32");
}

/// The sum that is at most 1 inside a ball or a diamond.
double level(Kind kind, const Index3& offset, const std::array<double, 3>& radii) {
  double sum = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const double part = offset[axis] == 0 ? 0 : static_cast<double>(offset[axis]) / radii[axis];
    sum += kind == Kind::diamond ? std::abs(part) : part * part;
  }
  return sum;
}

}  // namespace

std::array<double, 3> element_size(const ElementSpec& spec, int rank) {
  if (spec.size.empty()) fail("the element needs a size");
  auto size = spec.size.padded(rank, spec.kind == Kind::box ? 1 : 0, "the element");
  for (double& value : size) {
    if (spec.kind == Kind::box) value = snapped(value);
    if (spec.kind == Kind::paraboloid) {
      if (!(value >= 0) || std::isinf(value)) fail("a paraboloid's factor is finite and not negative, not ", value);
    } else if (spec.kind == Kind::box) {
      if (!(value >= 1 && value <= longest_side * 1000) || value != std::floor(value)) {
        fail("a box's side is a whole number from 1 to ", longest_side * 1000, ", not ", value);
      }
    } else if (!(value >= 0 && value <= longest_side)) {
      fail(value < 0 ? "a radius cannot be negative" : text("a radius is at most ", longest_side), ", but it is ",
           value);
    }
  }
  return size;
}

Window::Window(const ElementSpec& spec, int rank, Type type, const Index3& useful) {
  const Index3 origin = to_index3(spec.origin.padded(rank, 0, "the origin"));
  const Index3 shape = shape_of(spec, rank, origin, useful);
  for (int axis = 0; axis < 3; ++axis) {
    const Index middle = shape[axis] / 2;
    if (origin[axis] < -middle || origin[axis] >= shape[axis] - middle) {
      fail("origin ", origin[axis], " lies outside the element: on an axis of length ", shape[axis], " it runs from ",
           -middle, " to ", shape[axis] - 1 - middle);
    }
    declared_.begin[axis] = -middle - origin[axis];
  }
  declared_.end = declared_.begin + shape;
  reach_ = declared_;
  if (spec.kind == Kind::box) return;

  stride_ = {shape[1] * shape[2], shape[2], 1};
  centre_ = -dot(declared_.begin, stride_);
  std::vector<std::uint8_t> members;
  if (spec.kind == Kind::cells) {
    if (spec.heights) heights_ = {spec.heights, &spec.heights->values};
    if (spec.footprint) {
      for (const long double value : spec.footprint->values) members.push_back(value != 0 ? 1 : 0);
    }
  } else {
    const auto radii = element_size(spec, rank);
    const double top = spec.height.value_or(*std::max_element(radii.begin(), radii.end()));
    if (!std::isfinite(top)) fail("a rolling ball's height is finite, not ", top);
    const bool fills_box = level(spec.kind, declared_.begin + origin, radii) <= 1;
    if (fills_box && spec.kind != Kind::rolling_ball) return;
    std::vector<long double> heights;
    each_cell(declared_, [&](const Index3& offset) {
      const double sum = level(spec.kind, offset + origin, radii);
      members.push_back(sum <= 1 + radius_slack ? 1 : 0);
      if (spec.kind != Kind::rolling_ball) return;
      const double height = top * (std::sqrt(std::max(0.0, 1 - sum)) - 1);
      heights.push_back(is_float(type) ? height : std::rint(height));
    });
    if (!heights.empty()) heights_ = std::make_shared<const std::vector<long double>>(std::move(heights));
  }
  if (!members.empty()) members_ = std::make_shared<const std::vector<std::uint8_t>>(std::move(members));
  trim(type);
}

void Window::trim(Type type) {
  Box3 used{declared_.end, declared_.begin};
  count_ = 0;
  long double low = highest<long double>;
  long double high = lowest<long double>;
  const Index length = declared_.extent(2);
  each_row(declared_, [&](const Index3& row) {
    const std::uint8_t* members = is_full() ? nullptr : members_->data() + place(row);
    const long double* heights = is_flat() ? nullptr : heights_->data() + place(row);
    Box3 kept{row + Index3{0, 0, length}, row + Index3{1, 1, 0}};
    for (Index x = 0; x < length; ++x) {
      if (members != nullptr && members[x] == 0) continue;
      ++count_;
      kept.begin[2] = std::min(kept.begin[2], row[2] + x);
      kept.end[2] = row[2] + x + 1;
      const long double value = heights != nullptr ? heights[x] : 0;
      if (!is_float(type)) require_whole(value, type);
      if (value >= low && value <= high) continue;
      if (is_nan(value)) fail("a height is NaN; leave that cell out with a footprint");
      low = std::min(low, value);
      high = std::max(high, value);
    }
    for (int axis = 0; axis < 3 && !kept.empty(); ++axis) {
      used.begin[axis] = std::min(used.begin[axis], kept.begin[axis]);
      used.end[axis] = std::max(used.end[axis], kept.end[axis]);
    }
  });
  if (count_ == 0) fail("the footprint is empty: none of its cells is non-zero");
  reach_ = used;
  lowest_ = low;
  highest_ = high;
  if (count_ == reach_.size()) members_ = nullptr;
  if (low == 0 && high == 0) heights_ = nullptr;
}

Window Window::flipped() const {
  const auto flip = [](const Box3& box) { return Box3{Index3{1, 1, 1} - box.end, Index3{1, 1, 1} - box.begin}; };
  Window result = *this;
  result.reach_ = flip(reach_);
  result.declared_ = flip(declared_);
  result.stride_ = Index3{} - stride_;
  return result;
}

Window Window::in_order(const Order& order) const {
  Window result = *this;
  result.reach_ = order(reach_);
  result.declared_ = order(declared_);
  result.stride_ = order(stride_);
  return result;
}

}  // namespace tessella::detail
