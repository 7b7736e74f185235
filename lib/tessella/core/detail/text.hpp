#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tessella/core/error.hpp"

// Messages, built without a stream so that the locale has no say.
namespace tessella::detail {

/// The shortest digits that read back as the same number; whole numbers below 2^64 in full.
std::string number_text(long double value);
std::string bytes_text(double bytes);
std::string joined(const std::vector<std::string>& words, std::string_view separator = ", ");
std::string lower_case(std::string word);

template <class... Parts>
std::string text(const Parts&... parts) {
  std::string result;
  const auto append = [&result](const auto& part) {
    using Part = std::decay_t<decltype(part)>;
    if constexpr (std::is_arithmetic_v<Part> && !std::is_same_v<Part, char>) {
      result += number_text(static_cast<long double>(part));
    } else {
      result += part;
    }
  };
  (append(parts), ...);
  return result;
}

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw Error(text(parts...));
}

}  // namespace tessella::detail
