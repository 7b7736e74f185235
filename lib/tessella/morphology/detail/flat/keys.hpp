#pragma once
#include <cstring>

#include "tessella/arrays/detail/subtraction.hpp"
#include "tessella/morphology/detail/plan/pass.hpp"

// Flat kernels work on keys: unsigned integers of the cells' size, ordered so that every pass takes a maximum and an
// absent cell is 0. They are therefore compiled once for each size, not for each type, direction and rule for NaN.
namespace tessella::detail {

template <class Key>
struct KeyCode {
  Key magnitude;  ///< the bits to invert in a negative float, which makes it order as a signed integer
  Key flip;
  Key shift;  ///< wraps the NaNs of both signs round to the winning end, or to the losing one

  TESSELLA_INLINE Key ordered(Key bits) const {
    if constexpr (sizeof(Key) < 4) return bits;
    return bits ^ (static_cast<Key>(static_cast<std::make_signed_t<Key>>(bits) >> (8 * sizeof(Key) - 1)) & magnitude);
  }
  TESSELLA_INLINE Key encode(Key bits) const { return (ordered(bits) ^ flip) + (sizeof(Key) < 4 ? 0 : shift); }
  TESSELLA_INLINE Key decode(Key key) const { return ordered((key - (sizeof(Key) < 4 ? 0 : shift)) ^ flip); }
  /// Where NaNs propagate: the greatest key that is none.
  TESSELLA_INLINE Key last_number() const { return static_cast<Key>(highest<Key> + 2 * shift); }
  TESSELLA_INLINE bool is_nan(Key key) const { return sizeof(Key) >= 4 && key > last_number(); }
  bool changes_bits() const { return magnitude != 0 || flip != 0; }
};

template <class Key>
KeyCode<Key> key_code(Type type, bool erodes, Nan nan) {
  constexpr Key all = std::numeric_limits<Key>::max();
  constexpr Key sign = all - all / 2;
  if (type == Type::boolean) return {0, static_cast<Key>(erodes ? 1 : 0), 0};
  const auto flip = static_cast<Key>((is_float(type) || is_signed_integer(type) ? sign : 0) ^ (erodes ? all : 0));
  if (!is_float(type)) return {0, flip, 0};
  const Key nans = all >> (type == Type::float32 ? 9 : 12);
  return {all / 2, flip, static_cast<Key>(nan == Nan::skip ? nans : -nans)};
}

/// What a flat kernel needs of a pass, in memory order.
template <class Key>
struct KeyPass {
  KeyCode<Key> code;
  Surround<Key> surround;
  Box3 reach;
};

/// For keys made from cells of `type`, which is the input's or a wider one.
template <class Key>
KeyPass<Key> key_pass(const Pass& pass, Type type, bool erodes) {
  const KeyCode<Key> code = key_code<Key>(type, erodes, pass.nan);
  const auto encode = [&](long double value) {
    Key bits = 0;
    visit_type(type, [&]<class T>(T) {
      const auto cell = static_cast<T>(value);
      std::memcpy(&bits, &cell, lesser(sizeof cell, sizeof bits));
    });
    return code.encode(bits);
  };
  return {code, make_surround(pass.rules, pass.shape, pass.order, Key{}, encode), pass.order(pass.window.reach())};
}

template <class Key>
KeyPass<Key> key_pass(const Pass& pass) {
  return key_pass<Key>(pass, pass.in_type, pass.erodes);
}

/// Several cells in one word come from parts of a box that lie one behind the other, so no offset splits a word.
struct LaneSplit {
  Box3 box;
  int axis;
  Index lane_extent;

  /// The cells of the first lane.
  TESSELLA_INLINE Box3 first() const { return {box.begin, box.end + along(lane_extent - box.extent(axis))}; }
  TESSELLA_INLINE Index3 along(Index cells) const {
    return {axis == 0 ? cells : 0, axis == 1 ? cells : 0, axis == 2 ? cells : 0};
  }
  /// From the first lane to this one.
  TESSELLA_INLINE Index3 shift(int lane) const { return along(lane * lane_extent); }
};

/// The split in which a lane and its halo are smallest.
inline LaneSplit split_into_lanes(const Box3& box, const Box3& reach, int lanes) {
  LaneSplit best{box, 0, ceil_div(box.extent(0), lanes)};
  for (int axis = 1; axis < 3; ++axis) {
    const LaneSplit other{box, axis, ceil_div(box.extent(axis), lanes)};
    // Short rows cost more than their cells.
    const Index bias = axis == 2 ? 2 : 1;
    if (bias * reached(other.first(), reach).size() < reached(best.first(), reach).size()) best = other;
  }
  return best;
}

}  // namespace tessella::detail
