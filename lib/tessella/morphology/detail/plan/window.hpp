#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "tessella/morphology/detail/plan/element_spec.hpp"

namespace tessella::detail {

/// An element as the offsets that an output cell reads. Copies and permutations share their tables.
class Window {
 public:
  Window() = default;
  /// The window of an erosion by `spec`, for cells of this rank and type. Throws if the element is not valid.
  /// A ball or a diamond is cut off where its offsets exceed `useful`.
  Window(const ElementSpec& spec, int rank, Type type,
         const Index3& useful = {highest<Index>, highest<Index>, highest<Index>});
  explicit Window(const Box3& box) : reach_(box), declared_(box) {}

  /// The smallest box that holds the members.
  const Box3& reach() const { return reach_; }
  /// The element's own array, with any empty margin.
  const Box3& declared() const { return declared_; }
  bool is_flat() const { return heights_ == nullptr; }
  /// Whether every offset in `reach()` is a member.
  bool is_full() const { return members_ == nullptr; }
  Index count() const { return is_full() ? reach_.size() : count_; }
  long double lowest_height() const { return lowest_; }
  long double highest_height() const { return highest_; }

  /// For an offset in `reach()`.
  bool has(const Index3& offset) const { return is_full() || (*members_)[place(offset)] != 0; }
  bool holds_centre() const { return reach_.contains({}) && has({}); }
  long double height(const Index3& offset) const { return is_flat() ? 0 : (*heights_)[place(offset)]; }

  /// The heights of a box of offsets within `reach()` in row-major order, with `gap` for those that are no members.
  template <class T, class Convert>
  std::vector<T> heights_in(const Box3& part, T gap, const Convert& convert) const {
    std::vector<T> result(part.size());
    const Index length = part.extent(2);
    const Index step = stride_[2];
    T* next = result.data();
    each_row(part, [&](const Index3& row) {
      if (!is_flat()) {
        const long double* heights = heights_->data() + place(row);
        for (Index x = 0; x < length; ++x) next[x] = convert(heights[x * step]);
      }
      for (Index x = 0; x < length && !is_full(); ++x)
        next[x] = (*members_)[place(row) + x * step] != 0 ? next[x] : gap;
      next += length;
    });
    return result;
  }

  Window flipped() const;
  Window in_order(const Order& order) const;

 private:
  std::size_t place(const Index3& offset) const { return centre_ + dot(offset, stride_); }
  void trim(Type type);

  Box3 reach_ = no_reach;
  Box3 declared_ = no_reach;
  Index centre_ = 0;
  Index3 stride_{};
  Index count_ = 1;
  long double lowest_ = 0;
  long double highest_ = 0;
  std::shared_ptr<const std::vector<std::uint8_t>> members_;
  std::shared_ptr<const std::vector<long double>> heights_;
};

/// The element's sides, radii or curvatures on three axes, checked.
std::array<double, 3> element_size(const ElementSpec& spec, int rank);

/// Lets a radius that is whole but for rounding, such as 0.3 / 0.1, hold its outermost cells.
inline constexpr double radius_slack = 1e-9;

}  // namespace tessella::detail
