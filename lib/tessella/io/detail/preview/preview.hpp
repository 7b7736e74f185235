#pragma once

#include "tessella/io/detail/format.hpp"

namespace tessella::detail {

struct ValueRange {
  double low, high;
};

/// Draws a line, an image, or the three middle slices of a volume as a PNG. Without a range, it takes that of the
/// finite cells which it shows.
void write_preview(OutputFile& file, Transfer& from, const Spacing& spacing, const std::optional<ValueRange>& range);

}  // namespace tessella::detail
