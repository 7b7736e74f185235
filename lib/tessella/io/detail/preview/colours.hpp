#pragma once

#include <array>
#include <cstdint>

namespace tessella::detail {

using Colour = std::array<std::uint8_t, 3>;

inline constexpr Colour white{255, 255, 255};
inline constexpr Colour black{0, 0, 0};

/// `part` is that of the second, from 0 to 1.
Colour mixed(const Colour& first, const Colour& second, double part);

/// These take a level from 0 to 1, and clip others.
Colour viridis(double level);
Colour grey(double level);
/// Bright, and far apart for labels that follow each other.
Colour label_colour(double label);
/// For one of `count` curves.
Colour curve_colour(std::size_t number, std::size_t count);

}  // namespace tessella::detail
