#pragma once

#include "tessella/morphology/detail/plan/pass.hpp"

namespace tessella::detail {

/// Stores a sum. Unlike in a conversion, a negative one saturates to false.
template <class T>
TESSELLA_INLINE void store_sum(const Array& out, Index offset, T sum) {
  store_as(out.data, out.type, offset, out.type == Type::boolean ? greater(sum, T{}) : sum);
}

/// The definition of a pass, for one cell, in memory order. Erosion is the dilation of the negated cells, negated.
template <class T>
struct Direct {
  /// Stands in the table of heights for an offset that is no member.
  static constexpr T gap = std::is_floating_point_v<T> ? not_a_number<T> : lowest<T>;

  Array in;
  Surround<T> surround;
  Box3 reach;
  const T* heights;
  bool erodes;
  bool skips_nan;

  TESSELLA_INLINE T operator()(const Index3& cell) const {
    T best = lowest<T>;
    bool met_nan = false;
    bool met_number = false;
    const T* height = heights;
    for (Index z = reach.begin[0]; z < reach.end[0]; ++z) {
      for (Index y = reach.begin[1]; y < reach.end[1]; ++y) {
        for (Index x = reach.begin[2]; x < reach.end[2]; ++x, ++height) {
          if (std::is_floating_point_v<T> ? is_nan(*height) : *height == gap) continue;
          Index3 read = cell + Index3{z, y, x};
          const int face = surround.resolve(read);
          if (face >= 0 && surround.ignores(face)) continue;
          const T value = face >= 0 ? surround.face_value(face) : load_as<T>(in.data, in.type, in.offset(read));
          if (is_nan(value) && !skips_nan) return value;
          (is_nan(value) ? met_nan : met_number) = true;
          best = greater(best, (erodes ? -value : value) + *height);
        }
      }
    }
    if (met_nan && !met_number) return not_a_number<T>;
    return erodes ? -best : best;
  }
};

/// The part of a plan that `Direct` needs.
template <class T>
class DirectTable {
 public:
  DirectTable(const Pass& pass, Tables& tables, bool with_heights = true) {
    const Window window = pass.window.in_order(pass.order);
    place_ = tables.add(with_heights ? pass.heights_in(window.reach(), Direct<T>::gap) : std::vector<T>());
    const auto surround = make_surround(pass.rules, pass.shape, pass.order, pass.erodes ? highest<T> : lowest<T>,
                                        [](long double value) { return static_cast<T>(value); });
    direct_ = {{}, surround, window.reach(), nullptr, pass.erodes, pass.nan == Nan::skip};
  }

  Direct<T> reading(const Array& in, const Tables& tables) const {
    Direct<T> direct = direct_;
    direct.in = in;
    direct.heights = tables.at<T>(place_);
    return direct;
  }

 private:
  Direct<T> direct_{};
  std::size_t place_ = 0;
};

}  // namespace tessella::detail
