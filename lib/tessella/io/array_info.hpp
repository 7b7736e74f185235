#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "tessella/core/any_array.hpp"

namespace tessella {

/// What is known of an array apart from its cells. Each list has an entry for each axis, in NumPy's order.
struct ArrayInfo {
  CellType type = CellType::float64;
  std::vector<Index> shape{};
  /// 1 if nothing states any, and NaN on an axis that lacks what the others have.
  std::vector<double> spacing{};
  std::vector<double> origin{};
  std::string unit{};
  std::string spacing_from{};  ///< what stated the spacing; empty if it is assumed
  /// The step of each axis in the world, with x first. Empty if the axes are the world's.
  std::vector<std::array<double, 3>> directions{};
  std::string world{};  ///< "on the map", "in left-posterior-superior", ...
  /// Of a file: each of "channel", "frame" and "series" that is yet to be chosen, with the number to choose from.
  std::vector<std::pair<std::string, Index>> choices{};
  Index levels = 1;  ///< of a file's pyramid

  std::size_t bytes() const;
  /// "float32 (4, 5)"
  std::string cells_text() const;
  /// "(?, 0.5, 0.5) um, from ImageJ's notes"
  std::string spacing_text() const;
};

}  // namespace tessella
