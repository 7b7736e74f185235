#pragma once

#include <vector>

#include "tessella/core/box.hpp"

namespace tessella {

/// A box cut into tiles of one shape, numbered in row-major order. The last tile on an axis may be smaller.
template <int Rank>
class Tiles {
 public:
  /// Each side of `shape` is clamped between 1 and the extent of the box.
  TESSELLA_INLINE constexpr Tiles(const Box<Rank>& box, const Indices<Rank>& shape) : box_(box), shape_(shape) {
    for (int axis = 0; axis < Rank; ++axis) {
      shape_[axis] = detail::greater<Index>(1, detail::lesser(shape[axis], box.extent(axis)));
      counts_[axis] = detail::ceil_div(box.extent(axis), shape_[axis]);
    }
  }

  /// The extents of a whole tile.
  TESSELLA_INLINE constexpr const Indices<Rank>& shape() const { return shape_; }
  /// The number of tiles on each axis.
  TESSELLA_INLINE constexpr const Indices<Rank>& counts() const { return counts_; }
  /// The number of tiles.
  TESSELLA_INLINE constexpr Index size() const { return Box<Rank>{{}, counts_}.size(); }

  /// The tile at a position, which is below `counts()` on each axis.
  TESSELLA_INLINE constexpr Box<Rank> at(const Indices<Rank>& position) const {
    Box<Rank> tile{};
    for (int axis = 0; axis < Rank; ++axis) {
      tile.begin[axis] = box_.begin[axis] + position[axis] * shape_[axis];
      tile.end[axis] = detail::lesser(tile.begin[axis] + shape_[axis], box_.end[axis]);
    }
    return tile;
  }
  /// The tile with a number below `size()`.
  TESSELLA_INLINE constexpr Box<Rank> operator[](Index number) const {
    // A GPU divides 32-bit numbers several times faster, and has every thread of a team do this.
    const bool small = (size() >> 32) == 0;
    Indices<Rank> position{};
    for (int axis = Rank - 1; axis > 0; --axis) {
      const Index rest = small ? static_cast<std::uint32_t>(number) / static_cast<std::uint32_t>(counts_[axis])
                               : number / counts_[axis];
      position[axis] = number - rest * counts_[axis];
      number = rest;
    }
    position[0] = number;
    return at(position);
  }

  /// For a range-based `for` over the tiles, on the host.
  class Iterator {
   public:
    constexpr Iterator(const Tiles* tiles, Index number) : tiles_(tiles), number_(number) {}
    constexpr Box<Rank> operator*() const { return (*tiles_)[number_]; }
    constexpr Iterator& operator++() {
      ++number_;
      return *this;
    }
    constexpr bool operator!=(const Iterator& other) const { return number_ != other.number_; }

   private:
    const Tiles* tiles_;
    Index number_;
  };
  constexpr Iterator begin() const { return {this, 0}; }
  constexpr Iterator end() const { return {this, size()}; }

 private:
  Box<Rank> box_;
  Indices<Rank> shape_;
  Indices<Rank> counts_{};
};

namespace detail {

/// Disjoint boxes, none empty, that hold the cells of `box` outside `inner`.
template <int Rank>
std::vector<Box<Rank>> outside_of(Box<Rank> box, const Box<Rank>& inner) {
  std::vector<Box<Rank>> parts;
  for (int axis = 0; axis < Rank && !box.empty(); ++axis) {
    Box<Rank> low = box;
    Box<Rank> high = box;
    box.begin[axis] = low.end[axis] = lesser(greater(inner.begin[axis], box.begin[axis]), box.end[axis]);
    box.end[axis] = high.begin[axis] = greater(lesser(inner.end[axis], box.end[axis]), box.begin[axis]);
    if (!low.empty()) parts.push_back(low);
    if (!high.empty()) parts.push_back(high);
  }
  return parts;
}

}  // namespace detail

/// Disjoint boxes, none empty, that hold the cells of `box` outside `interior(box, width)`.
template <int Rank>
std::vector<Box<Rank>> edge(const Box<Rank>& box, Index width) {
  return detail::outside_of(box, interior(box, width));
}

}  // namespace tessella
