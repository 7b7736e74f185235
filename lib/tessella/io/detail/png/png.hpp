#pragma once

#include <functional>

#include "tessella/io/detail/format.hpp"

namespace tessella::detail {

struct PngShape {
  Index height, width;
  int bits;
  bool colour;  ///< red, green and blue for each pixel, else grey
  int pixels_per_inch = 0;
};

/// `row(y)` gives a row's samples, each in at least one byte.
void write_png(OutputFile& file, const PngShape& shape, const std::function<const void*(Index)>& row);

}  // namespace tessella::detail
