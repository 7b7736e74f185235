#include "tessella/io/detail/preview/canvas.hpp"

#include <algorithm>
#include <cmath>

#include "tessella/io/detail/png/png.hpp"

namespace tessella::detail {

void Canvas::fill(Index top, Index left, Index height, Index width, const Colour& colour) {
  for (Index y = std::max<Index>(top, 0); y < std::min(top + height, height_); ++y) {
    for (Index x = std::max<Index>(left, 0); x < std::min(left + width, width_); ++x) pixels_[y * width_ + x] = colour;
  }
}

void Canvas::print(Index top, Index left, std::string_view letters) {
  // Five rows of three dots: an octal digit for each row.
  constexpr std::string_view known = "0123456789+-.=exyz";
  constexpr int shapes[] = {075557, 026227, 071747, 071717, 055711, 074717, 074757, 071111, 075757,
                            075717, 002720, 000700, 000002, 007070, 074647, 005250, 055316, 007247};
  constexpr Index dot = 3;
  for (const char letter : letters) {
    const std::size_t number = known.find(letter);
    for (int bit = 0; number != std::string_view::npos && bit < 15; ++bit) {
      if ((shapes[number] >> (14 - bit) & 1) != 0)
        fill(top + bit / 3 * dot, left + bit % 3 * dot, dot, dot, {40, 40, 40});
    }
    left += letter_width;
  }
}

void Canvas::save(OutputFile& file) const {
  write_png(file, {height_, width_, 8, true}, [&](Index y) { return pixels_.data() + y * width_; });
}

Colour colour_of(double level) {
  constexpr int last = 8;
  constexpr Colour anchors[last + 1] = {{68, 1, 84},    {71, 44, 122}, {59, 81, 139},  {44, 113, 142}, {33, 144, 141},
                                        {39, 173, 129}, {92, 200, 99}, {170, 220, 50}, {253, 231, 37}};
  if (std::isnan(level)) return {128, 128, 128};
  const double place = std::clamp(level, 0.0, 1.0) * last;
  const int below = std::min(static_cast<int>(place), last - 1);
  Colour colour{};
  for (int i = 0; i < 3; ++i)
    colour[i] =
        static_cast<std::uint8_t>(std::lround(std::lerp(anchors[below][i], anchors[below + 1][i], place - below)));
  return colour;
}

}  // namespace tessella::detail
