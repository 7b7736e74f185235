#include "tessella/problem/detail/planning/clock.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

namespace tessella::detail {
namespace {

double rounding_of(double time) { return 2 * std::numeric_limits<double>::epsilon() * std::abs(time); }

/// 0.3 for 3 * 0.1, as times stand in files and in their names.
double tidied(double time) {
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), time, std::chars_format::general, 15).ptr;
  double short_time = time;
  std::from_chars(digits.data(), end, short_time);
  return std::abs(short_time - time) <= rounding_of(time) ? short_time : time;
}

}  // namespace

Clock Clock::between(const Keys& evolve, double from, double to) {
  if (!std::isfinite(from)) evolve.place("from").fail("'from' is a finite time, not ", from);
  if (!std::isfinite(to)) evolve.place("to").fail("'to' is a finite time, not ", to);
  if (to < from - 4 * rounding_of(from))
    evolve.place("to").fail("time goes forwards, but this runs from ", from, " to ", to);
  return {.time = to - from <= 4 * rounding_of(from) ? to : from, .end = to, .before = from, .since = from};
}

void Clock::require_advance(const Formula& formula, const char* key, double length) const {
  if (!(length > 0) || std::isinf(length))
    formula.fail("'", key, "' must be positive and finite, but it is ", length, " at t = ", time);
  if (length <= 16 * rounding_of(time))
    formula.fail("'", key, "' is ", length, " at t = ", time, ", which is too short to advance the time");
}

bool Clock::is_at_multiple(double interval) const {
  return std::abs(time - std::round(time / interval) * interval) <= 4 * rounding_of(time);
}

double Clock::next_multiple(double interval) const {
  const double passed = is_at_multiple(interval) ? std::round(time / interval) : std::floor(time / interval);
  const double next = (passed + 1) * interval;
  return next < end - 2 * rounding_of(end) ? tidied(next) : end;
}

double Clock::steps_left(double length) const {
  return std::clamp(std::ceil((end - time) / length - 1e-9), 1.0, 0x1p52);
}

void Clock::advance(double wanted, double landing) {
  if (wanted != dt) std::tie(since, steps) = std::pair(time, 0);
  before = time;
  dt = wanted;
  time = tidied(since + static_cast<double>(++steps) * wanted);
  const double rest = landing - before;
  const double slack =
      greater(1e-9 * lesser(wanted, rest), 2 * rounding_of(greater(std::abs(since), std::abs(landing))));
  if (time < landing - slack) return;
  if (time > landing + slack) dt = rest;
  time = since = landing;
  steps = 0;
}

}  // namespace tessella::detail
