#include "tessella/io/detail/preview/colours.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tessella::detail {

Colour mixed(const Colour& first, const Colour& second, double part) {
  const auto share = static_cast<int>(256 * part);
  Colour colour{};
  for (int i = 0; i < 3; ++i)
    colour[i] = static_cast<std::uint8_t>((first[i] * (256 - share) + second[i] * share + 128) / 256);
  return colour;
}

// Smith and van der Walt's, at every sixteenth.
Colour viridis(double level) {
  constexpr int last = 16;
  static constexpr Colour anchors[last + 1] = {
      {68, 1, 84},    {72, 24, 106},  {71, 45, 123},  {66, 64, 134},  {59, 82, 139},  {51, 99, 141},
      {44, 114, 142}, {38, 130, 142}, {33, 145, 140}, {31, 159, 136}, {39, 173, 129}, {61, 188, 116},
      {92, 200, 99},  {129, 211, 77}, {170, 220, 50}, {213, 226, 26}, {253, 231, 37}};
  const double place = std::clamp(level, 0.0, 1.0) * last;
  const int below = std::min(static_cast<int>(place), last - 1);
  return mixed(anchors[below], anchors[below + 1], place - below);
}

Colour grey(double level) { return mixed(black, white, std::clamp(level, 0.0, 1.0)); }

// Hues a golden angle apart. Other irrational steps vary the saturation and the value.
Colour label_colour(double label) {
  const auto turn = [&](double step) { return std::fmod(std::abs(label * step + 0.97), 1); };
  const double hue = 6 * turn(std::numbers::phi), saturation = 0.45 + 0.4 * turn(std::numbers::sqrt2);
  const double value = 255 * (0.75 + 0.25 * turn(std::numbers::sqrt3));
  Colour colour{};
  for (int i = 0; i < 3; ++i) {
    const double sector = std::fmod(5 - 2 * i + hue, 6);
    colour[i] =
        static_cast<std::uint8_t>(value * (1 - saturation * std::clamp(std::min(sector, 4 - sector), 0.0, 1.0)));
  }
  return colour;
}

// Okabe and Ito's, which the colour-blind can tell apart, without their yellow.
Colour curve_colour(std::size_t number, std::size_t count) {
  static constexpr Colour few[] = {{0, 114, 178}, {213, 94, 0},   {0, 158, 115}, {204, 121, 167},
                                   {230, 159, 0}, {86, 180, 233}, black};
  return count <= std::size(few) ? few[number]
                                 : viridis(0.92 * static_cast<double>(number) / static_cast<double>(count - 1));
}

}  // namespace tessella::detail
