#pragma once

#include "tessella/io/detail/preview/panel.hpp"
#include "tessella/io/detail/preview/plot.hpp"

namespace tessella::detail {

/// Fields of one shape. All but the first may be null.
struct Layers {
  Transfer* field;
  Transfer* outline = nullptr;  ///< labels, whose borders are drawn
  Transfer* where = nullptr;    ///< of bool: the cells to colour
  Transfer* over = nullptr;     ///< in grey, where they are not
};

struct Picture {
  enum class Colours { viridis, grey, labels };

  Calibration calibration{};
  Colours colours = Colours::viridis;
  /// Without either, the colours span the finite cells that are shown.
  std::optional<ValueRange> range{}, percentiles{};
  std::vector<Cut> cuts{};
  std::string title{}, label{};
};

/// An image or slices of a volume, with a scale bar and a colour bar, as a PNG.
void write_picture(const Path& path, const Layers& layers, const Picture& picture);

/// The cells of a 1-D field over their positions. Of many, it has each run's least and greatest, so no peak is lost.
Curve profile_of(const Layers& layers, const Calibration& calibration);

}  // namespace tessella::detail
