#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Pieces of the text in headers and tables.

namespace tessella::detail {

inline constexpr std::string_view blanks = " \t\r\n";

inline std::string_view trimmed(std::string_view word) {
  word.remove_prefix(std::min(word.size(), word.find_first_not_of(blanks)));
  return word.substr(0, word.find_last_not_of(blanks) + 1);
}

inline std::vector<std::string_view> words_of(std::string_view line, std::string_view separators = blanks) {
  std::vector<std::string_view> words;
  for (std::size_t at = 0; (at = line.find_first_not_of(separators, at)) != std::string_view::npos;
       at += words.back().size())
    words.push_back(line.substr(at, line.find_first_of(separators, at) - at));
  return words;
}

/// Empty unless the whole word is such a number.
template <class T>
std::optional<T> number_in(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return error == std::errc() && end == word.data() + word.size() ? std::optional(value) : std::nullopt;
}

/// Keeps all 64 bits of a whole number.
inline std::optional<long double> cell_in(std::string_view word) {
  if (word.size() > 15) {
    if (const auto whole = number_in<std::int64_t>(word)) return *whole;
    if (const auto whole = number_in<std::uint64_t>(word)) return *whole;
  }
  return number_in<double>(word);
}

/// A file's text in a message: short, and without control characters.
inline std::string in_quotes(std::string_view word) {
  std::string shown(word.substr(0, 60));
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char c) { return c < ' ' || c == 127; }, '?');
  return "'" + shown + (shown.size() < word.size() ? "...'" : "'");
}

}  // namespace tessella::detail
