#pragma once

#include <string>
#include <vector>

namespace tessella::app {

/// Prints rows in columns. `sides` has a letter for each column: l or r.
void print_table(const std::vector<std::vector<std::string>>& rows, const std::string& sides);
/// With three digits, in the unit that suits.
std::string time_text(double seconds);

}  // namespace tessella::app
