#pragma once

#include <string>
#include <vector>

#include "tessella/core/box.hpp"

namespace tessella::detail {

/// The height of a line, in pixels. At 300 to the inch, its letters have 7.5 points.
inline constexpr Index text_height = 36;

/// How much of each pixel a line of text covers, from 0 to 255.
struct Lettering {
  Index height = 0, width = 0;
  std::vector<std::uint8_t> ink{};

  /// To be read upwards.
  Lettering turned() const;
};

/// In up to three lines, which break at spaces.
Lettering paragraph(const std::string& words, Index most_width, Index line_height = text_height);
/// Of UTF-8. A line that is too wide loses its middle, and an empty one has no height.
Lettering lettering(const std::string& line, Index most_width = 2000, Index height = text_height);

}  // namespace tessella::detail
