#include "tessella/io/detail/preview/scale.hpp"

#include <algorithm>
#include <charconv>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/calibration.hpp"

namespace tessella::detail {
namespace {

std::string power_of_ten(int exponent) {
  constexpr std::array raised{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string power = "10";
  for (const char digit : std::to_string(exponent)) power += digit == '-' ? "⁻" : raised.at(digit - '0');
  return power;
}

std::string digits_of(double number, std::chars_format format, int precision = -1) {
  std::array<char, 64> letters{};
  const char* end = precision < 0
                        ? std::to_chars(letters.begin(), letters.end(), std::abs(number), format).ptr
                        : std::to_chars(letters.begin(), letters.end(), std::abs(number), format, precision).ptr;
  return (number < 0 ? "−" : "") + std::string(letters.cbegin(), end);
}

bool needs_power(double size) { return size != 0 && (size >= 1e6 || size < 1e-3); }

std::string with_power(double number) {
  if (number == 0) return "0";
  const std::string digits = digits_of(number, std::chars_format::scientific);
  const std::size_t mark = digits.find('e');
  return digits.substr(0, mark) + "×" + power_of_ten(std::stoi(digits.substr(mark + 1)));
}

}  // namespace

ValueRange ValueRange::none() { return {highest<double>, lowest<double>}; }

void ValueRange::take(double value) {
  if (std::isfinite(value)) *this = {lesser(low, value), greater(high, value)};
}

double ValueRange::level_of(double value) const {
  if (low / 2 == high / 2) return value < low ? -1 : (value > high ? 2 : 0.5);
  return (value / 2 - low / 2) / (high / 2 - low / 2);
}

double round_below(double number) {
  const double power = std::pow(10, std::floor(std::log10(number)));
  return rounded(power * (number >= 5 * power ? 5 : (number >= 2 * power ? 2 : 1)), 1);
}

std::string typeset(double number) {
  return needs_power(std::abs(number)) ? with_power(number) : digits_of(number, std::chars_format::fixed);
}

std::string typeset_unit(const std::string& unit) {
  if (unit == "angstrom") return "Å";
  return unit_ratio(unit, "um") == 1 ? "µm" : unit;
}

std::vector<Tick> round_ticks(const ValueRange& range, int most, bool whole) {
  const double size = greater(std::abs(range.low), std::abs(range.high));
  const double least_step = range.high / most - range.low / most;
  if (least_step < greater(size * 1e-14, 1e-300))
    return {{range.low / 2 + range.high / 2, lettering(typeset(rounded(range.low, 6)))}};
  double step = round_below(least_step);
  if (step < least_step) step = round_below(2.6 * step);
  if (range.high / 2 - range.low / 2 < 1.5 * step && most > 3) step = round_below(0.9 * step);
  if (whole) step = greater(step, 1.0);
  const int decimals = greater(0, -static_cast<int>(std::floor(std::log10(step) + 1e-9)));
  std::vector<Tick> ticks;
  for (auto count = static_cast<Index>(std::ceil(range.low / step - 1e-6));
       static_cast<double>(count) <= range.high / step + 1e-6; ++count) {
    const double value = rounded(static_cast<double>(count) * step, 15);
    ticks.push_back({value, lettering(needs_power(size) ? with_power(value)
                                                        : digits_of(value, std::chars_format::fixed, decimals))});
  }
  return ticks;
}

std::vector<Tick> decade_ticks(const ValueRange& range, int most) {
  std::vector<Tick> ticks;
  if (range.high - range.low < 2) {
    const ValueRange values{std::pow(10, range.low),
                            lesser(std::pow(10, range.high), std::numeric_limits<double>::max())};
    if (range.high - range.low < 1) ticks = round_ticks(values, most);
    for (double value = round_below(values.high); range.high - range.low >= 1 && value >= values.low && value > 0;
         value = round_below(0.9 * value))
      ticks.push_back({value, lettering(typeset(value))});
    for (Tick& tick : ticks) tick.value = std::log10(tick.value);
    return ticks;
  }
  ticks = round_ticks(range, most, true);
  for (Tick& tick : ticks) tick.label = lettering(power_of_ten(static_cast<int>(tick.value)));
  return ticks;
}

Index widest(const std::vector<Tick>& ticks) {
  Index width = 0;
  for (const Tick& tick : ticks) width = greater(width, tick.label.width);
  return width;
}

}  // namespace tessella::detail
