#pragma once

#include <string>
#include <vector>

namespace tessella::app {

/// Prints rows in columns. `sides` has a letter for each column: l or r.
void print_table(const std::vector<std::vector<std::string>>& rows, const std::string& sides);
/// With three digits, in the unit that suits.
std::string time_text(double seconds);
/// The shortest digits that read back as the same number; a whole number in full.
std::string number_text(double number);
/// With commas between them.
std::string list_text(const std::vector<std::string>& words);

/// "(4, 0.5)"
template <class Numbers>
std::string tuple_text(const Numbers& numbers) {
  std::vector<std::string> words;
  words.reserve(numbers.size());
  for (const auto number : numbers) words.push_back(number_text(static_cast<double>(number)));
  return "(" + list_text(words) + ")";
}

}  // namespace tessella::app
