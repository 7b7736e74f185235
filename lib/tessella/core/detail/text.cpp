#include "tessella/core/detail/text.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>

namespace tessella::detail {

std::string number_text(long double value) {
  if (std::isnan(value)) return "nan";
  if (std::abs(value) < 0x1p64L && value == std::floor(value)) {
    return (value < 0 ? "-" : "") + std::to_string(static_cast<std::uint64_t>(std::abs(value)));
  }
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), static_cast<double>(value)).ptr};
}

std::string bytes_text(double bytes) {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return text(std::round(bytes * 10) / 10, " ", units[unit]);
}

std::string joined(const std::vector<std::string>& words, std::string_view separator) {
  std::string result;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i > 0) result += separator;
    result += words[i];
  }
  return result;
}

std::string lower_case(std::string word) {
  for (char& c : word) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return word;
}

}  // namespace tessella::detail
