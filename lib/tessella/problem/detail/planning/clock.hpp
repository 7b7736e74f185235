#pragma once

#include "tessella/problem/detail/model/model.hpp"

namespace tessella::detail {

/// The time of an evolve. It counts equal steps and does not add them up, so that rounding does not grow with the run.
struct Clock {
  double time = 0;  ///< at the end of the latest step
  double end = 0;
  double before = 0;  ///< at that step's beginning
  double dt = 0;      ///< its length
  double since = 0;   ///< when the steps of that length began
  Index steps = 0;    ///< how many they are

  /// Throws unless both times are finite, and in order.
  static Clock between(const Keys& evolve, double from, double to);

  /// Throws, with the time, unless the value of that formula can be a step or an interval now.
  void require_advance(const Formula& formula, const char* key, double length) const;
  /// The first multiple of the interval after now, or the end if that comes sooner.
  double next_multiple(double interval) const;
  bool is_at_multiple(double interval) const;
  /// At least 1.
  double steps_left(double length) const;
  /// Takes a step of that length, or a shorter one to the landing.
  void advance(double wanted, double landing);
};

}  // namespace tessella::detail
