#pragma once

#include <string>
#include <vector>

#include "tessella/io/detail/preview/font.hpp"

// The numbers along an axis, a colour bar or a scale bar.
namespace tessella::detail {

struct ValueRange {
  double low, high;

  /// Empty until it has taken a finite value.
  static ValueRange none();
  bool empty() const { return low > high; }
  void take(double value);
  /// From 0 at `low` to 1 at `high`. A range of one value has it in the middle.
  double level_of(double value) const;
};

struct Tick {
  double value;
  Lettering label;
};

/// At the multiples of 1, 2 or 5 times a power of ten; about `most` of them, or fewer.
std::vector<Tick> round_ticks(const ValueRange& range, int most, bool whole = false);
/// For a range of logarithms to the base 10.
std::vector<Tick> decade_ticks(const ValueRange& range, int most);
Index widest(const std::vector<Tick>& ticks);

/// The greatest of those multiples that is not above it.
double round_below(double number);
/// With a true minus sign, and with a power of ten if it is very large or small.
std::string typeset(double number);
/// With the micro sign, and the angstrom's.
std::string typeset_unit(const std::string& unit);

}  // namespace tessella::detail
