#pragma once

#include <functional>

#include "tessella/io/detail/preview/canvas.hpp"
#include "tessella/io/detail/preview/scale.hpp"

namespace tessella::detail {

/// What a picture's colours mean: a bar, a few swatches, or nothing.
class ColourKey {
 public:
  ColourKey() = default;
  /// A bar over `range`, which ends in a point where the values that are `shown` go further.
  ColourKey(Colour (*colour_at)(double), const ValueRange& range, const ValueRange& shown, bool whole,
            const std::string& label, Index height);
  ColourKey(const std::vector<double>& values, const std::function<Colour(double)>& colour_of,
            const std::string& label);

  Index height() const { return height_; }
  Index width() const;
  void draw(Canvas& canvas, Index top, Index left) const;

 private:
  void draw_bar(Canvas& canvas, const Rectangle& bar) const;

  Colour (*colour_at_)(double) = nullptr;
  ValueRange range_{}, shown_{};
  std::vector<Colour> swatches_;
  std::vector<Tick> ticks_;
  Lettering label_;
  Index height_ = 0;
};

}  // namespace tessella::detail
