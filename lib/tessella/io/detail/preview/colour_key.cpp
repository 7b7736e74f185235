#include "tessella/io/detail/preview/colour_key.hpp"

#include <cmath>

namespace tessella::detail {
namespace {

constexpr Index bar_width = 28, least_bar_height = 300, point_height = 22;
constexpr Index row_height = text_height + 8;

}  // namespace

ColourKey::ColourKey(Colour (*colour_at)(double), const ValueRange& range, const ValueRange& shown, bool whole,
                     const std::string& label, Index height)
    : colour_at_(colour_at), range_(range), shown_(shown), height_(greater(height, least_bar_height)) {
  ticks_ = round_ticks(range, height_ < 400 ? 4 : 6, whole && range.high - range.low >= 1);
  label_ = paragraph(label, height_).turned();
}

ColourKey::ColourKey(const std::vector<double>& values, const std::function<Colour(double)>& colour_of,
                     const std::string& label)
    : label_(paragraph(label, 400)), height_(label_.height + gap + std::ssize(values) * row_height) {
  for (const double value : values) {
    swatches_.push_back(colour_of(value));
    ticks_.push_back({value, lettering(typeset(value))});
  }
}

Index ColourKey::width() const {
  const Index numbers = bar_width + tick_length + gap + widest(ticks_);
  if (colour_at_ != nullptr) return numbers + gap + label_.width;
  return ticks_.empty() ? 0 : greater(numbers, label_.width);
}

void ColourKey::draw(Canvas& canvas, Index top, Index left) const {
  if (colour_at_ != nullptr) {
    const Index above = shown_.high > range_.high ? point_height : 0,
                below = shown_.low < range_.low ? point_height : 0;
    draw_bar(canvas, {top + above, left, height_ - above - below, bar_width});
    return canvas.print(top + (height_ - label_.height) / 2, left + width() - label_.width, label_);
  }
  canvas.print(top, left, label_);
  Rectangle swatch{top + label_.height + gap, left, bar_width, bar_width};
  for (std::size_t row = 0; row < ticks_.size(); ++row, swatch.top += row_height) {
    canvas.fill(swatch, swatches_[row]);
    canvas.frame(swatch);
    canvas.print(swatch.top + (bar_width - text_height) / 2, swatch.right() + gap, ticks_[row].label);
  }
}

void ColourKey::draw_bar(Canvas& canvas, const Rectangle& bar) const {
  const auto last = static_cast<double>(bar.height - 1);
  for (Index y = 0; y < bar.height; ++y)
    canvas.fill({bar.top + y, bar.left, 1, bar.width}, colour_at_(1 - static_cast<double>(y) / last));
  const auto point = [&](Index y, Index sign, double level) {
    canvas.triangle(y, bar.left + bar.width / 2, sign * point_height, bar.width + 2 * rule_width, black);
    canvas.triangle(y, bar.left + bar.width / 2, sign * (point_height - 4), bar.width - rule_width, colour_at_(level));
  };
  canvas.frame(bar);
  if (shown_.high > range_.high) point(bar.top - rule_width - 1, -1, 1);
  if (shown_.low < range_.low) point(bar.bottom() + rule_width, 1, 0);
  for (const auto& [value, label] : ticks_) {
    const Index y =
        bar.top + std::lround((1 - range_.level_of(value)) * static_cast<double>(bar.height + rule_width)) - rule_width;
    canvas.fill({y, bar.right() + rule_width, rule_width, tick_length}, black);
    canvas.print(y - label.height / 2, bar.right() + tick_length + gap, label);
  }
}

}  // namespace tessella::detail
