#pragma once

#include <span>

#include "tessella/io/detail/preview/colours.hpp"
#include "tessella/io/detail/preview/font.hpp"
#include "tessella/io/detail/stream/files.hpp"

namespace tessella::detail {

/// In pixels, as all lengths here are.
struct Rectangle {
  Index top = 0, left = 0, height = 0, width = 0;

  Index bottom() const { return top + height; }
  Index right() const { return left + width; }
};

struct Point {
  double y, x;
};

inline constexpr Index margin = 24;
inline constexpr Index gap = 12;
inline constexpr Index rule_width = 2;
inline constexpr Index tick_length = 10;

/// A white picture to draw on. Whatever falls outside it is cut.
class Canvas {
 public:
  Canvas(Index height, Index width) : height_(height), width_(width), pixels_(height * width, white) {}

  void set(Index y, Index x, const Colour& colour) { pixels_[y * width_ + x] = colour; }
  void fill(const Rectangle& area, const Colour& colour);
  /// A black line just outside it.
  void frame(const Rectangle& area);
  /// A smooth line with round ends, cut to `area`. One point gives a dot, and one that is not finite a gap.
  void stroke(std::span<const Point> points, double width, const Colour& colour, const Rectangle& area);
  /// Its base is `width` long, and centred on `x` in row `y`. A negative height points up.
  void triangle(Index y, Index x, Index height, Index width, const Colour& colour);
  void print(Index top, Index left, const Lettering& text, const Colour& colour = black);
  /// At 300 pixels to the inch.
  void save(const Path& path) const;

 private:
  Box3 pixels_in(const Rectangle& area) const;

  Index height_, width_;
  std::vector<Colour> pixels_;
};

inline Lettering title_lettering(const std::string& title, Index most_width) {
  return paragraph(title, most_width, 42);
}

}  // namespace tessella::detail
