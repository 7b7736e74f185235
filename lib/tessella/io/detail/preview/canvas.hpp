#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "tessella/core/box.hpp"
#include "tessella/io/detail/stream/files.hpp"

namespace tessella::detail {

using Colour = std::array<std::uint8_t, 3>;

/// A white picture to draw on. Whatever falls outside it is cut.
class Canvas {
 public:
  static constexpr Index letter_width = 12;
  static constexpr Index letter_height = 15;

  Canvas(Index height, Index width) : height_(height), width_(width), pixels_(height * width, {255, 255, 255}) {}

  void fill(Index top, Index left, Index height, Index width, const Colour& colour);
  /// The font has what numbers and the names of axes need.
  void print(Index top, Index left, std::string_view letters);
  void save(OutputFile& file) const;

 private:
  Index height_, width_;
  std::vector<Colour> pixels_;
};

/// From 0 to 1, along Smith and van der Walt's viridis. NaN is grey.
Colour colour_of(double level);

}  // namespace tessella::detail
