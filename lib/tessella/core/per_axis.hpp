#pragma once

#include <array>
#include <initializer_list>
#include <vector>

#include "tessella/core/box.hpp"
#include "tessella/core/detail/text.hpp"

namespace tessella {

/// One value for every axis, or a list with one for each.
template <class T>
class PerAxis {
 public:
  /// No value, which stands for the option's default.
  PerAxis() = default;
  /// The same value on every axis.
  PerAxis(T all) : count_(-1), values_{all, all, all} {}
  /// One value for each axis, in the order of a View's arguments. Throws Error for more than three.
  PerAxis(std::initializer_list<T> each) : PerAxis(each.begin(), each.size()) {}
  PerAxis(const std::vector<T>& each) : PerAxis(each.data(), each.size()) {}

  /// Whether no value was given.
  bool empty() const { return count_ == 0; }

  /// The values of an array of this rank, behind as many `fill`s as make three. Empty gives `fill` throughout.
  /// Throws an Error that names `what` if a list has another length than `rank`.
  std::array<T, 3> padded(int rank, T fill, const char* what) const {
    if (count_ > 0 && count_ != rank) {
      detail::fail(what, " has ", count_, count_ == 1 ? " axis" : " axes", ", but the array has ", rank);
    }
    std::array<T, 3> result{fill, fill, fill};
    for (int axis = 0; axis < rank && !empty(); ++axis) result[3 - rank + axis] = values_[axis];
    return result;
  }

  /// The same values, cast to another type.
  template <class Other>
  PerAxis<Other> as() const {
    if (count_ < 0) return PerAxis<Other>(static_cast<Other>(values_[0]));
    return PerAxis<Other>(std::vector<Other>(values_.begin(), values_.begin() + count_));
  }

 private:
  PerAxis(const T* each, std::size_t count) : count_(static_cast<int>(count)) {
    if (count > 3) detail::fail("arrays have at most 3 axes, but ", count, " values were given");
    for (std::size_t axis = 0; axis < count; ++axis) values_[axis] = each[axis];
  }

  int count_ = 0;
  std::array<T, 3> values_{};
};

/// The cells that one worker or team takes at a time. It changes speed only; empty lets tessella choose.
using Tile = PerAxis<Index>;

namespace detail {

inline Index3 to_index3(const std::array<Index, 3>& values) { return {values[0], values[1], values[2]}; }

/// A tile on three axes; all zero stands for "choose".
inline Index3 requested_tile(const Tile& tile, int rank) {
  if (tile.empty()) return {};
  const auto sides = tile.padded(rank, 1, "the tile");
  for (const Index side : sides) {
    if (side < 1) fail("a tile's sides are at least 1, not ", side);
  }
  return to_index3(sides);
}

}  // namespace detail
}  // namespace tessella
