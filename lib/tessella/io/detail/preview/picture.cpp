#include "tessella/io/detail/preview/picture.hpp"

#include <algorithm>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/preview/canvas.hpp"
#include "tessella/io/detail/preview/panel.hpp"

namespace tessella::detail {
namespace {

using Colours = Picture::Colours;
using Values = Raster::Values;

constexpr Index gap = 12;
constexpr Index colour_bar_width = 28, least_colour_bar_height = 300;
constexpr Index scale_bar_height = 10;

/// As NumPy's.
ValueRange percentiles_of(std::span<const Raster> rasters, const ValueRange& wanted) {
  std::vector<double> values;
  for (const Raster& raster : rasters) raster.add_finite_values(values);
  if (values.empty()) return {0, 1};
  std::ranges::sort(values);
  const auto at = [&](double percent) {
    const double place = percent / 100 * static_cast<double>(values.size() - 1);
    return std::lerp(values[static_cast<std::size_t>(place)], values[static_cast<std::size_t>(std::ceil(place))],
                     place - std::floor(place));
  };
  return {at(wanted.low), at(wanted.high)};
}

ValueRange range_of(std::span<const Raster> rasters) {
  ValueRange range = ValueRange::none();
  for (const Raster& raster : rasters) {
    range.take(raster.range().low);
    range.take(raster.range().high);
  }
  return range.empty() ? ValueRange{0, 1} : range;
}

struct ScaleBar {
  std::size_t panel = 0;
  Index width = 0;
  Lettering label{};
};

/// Under the widest panel whose spacing is known across it. Without one, it counts cells.
ScaleBar scale_bar_for(const std::vector<Panel>& panels, const Calibration& calibration) {
  const auto merit = [&](const Panel& panel) {
    return std::pair(calibration.known[panel.across.axis] == Known::stated, panel.across.pixels);
  };
  const auto panel = std::ranges::max_element(panels, {}, merit);
  const int axis = panel->across.axis;
  const bool in_cells = calibration.known[axis] != Known::stated;
  const double length = static_cast<double>(panel->cells.extent(axis)) * calibration.spacing[axis];
  if (!std::isnormal(length)) return {};
  const double shown = greater(in_cells ? 1.0 : 0.0, round_below(length * (panel->across.pixels < 200 ? 1 : 0.34)));
  const std::string unit = in_cells ? (shown == 1 ? "cell" : "cells") : typeset_unit(calibration.unit);
  return {static_cast<std::size_t>(panel - panels.begin()),
          std::lround(shown / length * static_cast<double>(panel->across.pixels)),
          lettering(typeset(shown) + (unit.empty() ? "" : " " + unit), 400)};
}

class PictureDrawing {
 public:
  PictureDrawing(const Layers& layers, const Picture& picture)
      : picture_(picture),
        has_where_(layers.where != nullptr),
        panels_(panels_of(layers.field->array(), picture.calibration, picture.cuts, picture.at)),
        scale_bar_(scale_bar_for(panels_, picture.calibration)) {
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      const Panel& panel = panels_[i];
      cells_.emplace_back(panel, *layers.field, shows_labels() ? Values::labels : Values::measures, layers.where);
      if (layers.outline != nullptr) outlines_.emplace_back(panel, *layers.outline, Values::labels);
      if (layers.over != nullptr) backgrounds_.emplace_back(panel, *layers.over, Values::measures);
      const int cut = picture.cuts[i];
      captions_.push_back(
          lettering(layers.field->array().rank == 3 ? text("slice ", "zyx"[cut], " = ", picture.at[cut]) : ""));
    }
    range_ =
        picture.range.value_or(picture.percentiles ? percentiles_of(cells_, *picture.percentiles) : range_of(cells_));
    background_range_ = percentiles_of(backgrounds_, {0.5, 99.5});
    const bool is_whole = !is_float(layers.field->array().type) && range_.high - range_.low >= 1;
    if (!shows_labels()) ticks_ = round_ticks(range_, 6, is_whole);
  }

  Canvas draw() const {
    Index height = shows_labels() ? 0 : least_colour_bar_height, right = margin;
    for (std::size_t i = 0; i < panels_.size(); ++i) {
      height = greater(height, panels_[i].down.pixels);
      right += column_width(i) + margin;
    }
    const Lettering label = lettering(shows_labels() ? "" : picture_.label, height).turned();
    const Index label_left = right + colour_bar_width + tick_length + gap + widest(ticks_) + gap;
    const Index width =
        greater(shows_labels() ? right : label_left + label.width + margin, Index{picture_.title.empty() ? 0 : 600});
    const Lettering title = title_lettering(picture_.title, width - 2 * margin);
    const Index top = margin + title.height + (title.height > 0 ? gap : 0) + captions_[0].height + gap / 2;
    Canvas canvas(top + height + gap + text_height + margin, width);
    canvas.print(margin, margin, title);
    Index left = margin;
    for (std::size_t i = 0; i < panels_.size(); left += column_width(i++) + margin)
      draw_panel(canvas, i, {top, left, panels_[i].down.pixels, panels_[i].across.pixels});
    if (!shows_labels()) draw_colour_bar(canvas, {top, right, height, colour_bar_width});
    canvas.print(top + (height - label.height) / 2, label_left, label);
    return canvas;
  }

 private:
  bool shows_labels() const { return picture_.colours == Colours::labels; }
  Colour colour_at(double level) const { return picture_.colours == Colours::grey ? grey(level) : viridis(level); }

  Index column_width(std::size_t panel) const {
    const Index bar = panel == scale_bar_.panel ? scale_bar_.width + gap + scale_bar_.label.width : 0;
    return std::max({panels_[panel].across.pixels, captions_[panel].width, bar});
  }

  /// Among greys, what has no value is blue.
  Colour pixel(std::size_t panel, Index y, Index x) const {
    const std::optional<double> value = cells_[panel].at(y, x);
    const bool in_grey = picture_.colours == Colours::grey;
    if (!backgrounds_.empty()) {
      const double under = backgrounds_[panel].at(y, x).value_or(0);
      const Colour background = grey(is_nan(under) ? 0.5 : background_range_.level_of(under));
      if (!value || is_nan(*value) || (*value == 0 && (shows_labels() || !has_where_))) return background;
      if (shows_labels()) return mixed(background, label_colour(*value), 0.8);
    }
    if (!value) return in_grey ? Colour{214, 230, 245} : Colour{232, 232, 232};
    if (is_nan(*value)) return in_grey ? Colour{86, 140, 200} : Colour{128, 128, 128};
    if (shows_labels()) return *value == 0 ? black : label_colour(*value);
    return colour_at(range_.level_of(*value));
  }

  /// The line has a pixel on each side of a border.
  static bool is_on_border(const Raster& labels, Index y, Index x, const Rectangle& area) {
    const auto differs = [&](Index dy, Index dx) {
      return labels.at(std::clamp<Index>(y + dy, 0, area.height - 1), std::clamp<Index>(x + dx, 0, area.width - 1)) !=
             labels.at(y, x);
    };
    return differs(-1, 0) || differs(1, 0) || differs(0, -1) || differs(0, 1);
  }

  void draw_panel(Canvas& canvas, std::size_t panel, const Rectangle& area) const {
    const Colour border = shows_labels() ? white : Colour{255, 60, 40};
    for (Index y = 0; y < area.height; ++y) {
      for (Index x = 0; x < area.width; ++x) {
        const bool is_border = !outlines_.empty() && is_on_border(outlines_[panel], y, x, area);
        canvas.set(area.top + y, area.left + x, is_border ? border : pixel(panel, y, x));
      }
    }
    canvas.frame(area);
    canvas.print(area.top - gap / 2 - captions_[panel].height, area.left, captions_[panel]);
    draw_directions(canvas, panels_[panel], area);
    if (panel != scale_bar_.panel) return;
    canvas.fill(
        {area.bottom() + gap + (text_height - scale_bar_height) / 2, area.left, scale_bar_height, scale_bar_.width},
        black);
    canvas.print(area.bottom() + gap, area.left + scale_bar_.width + gap, scale_bar_.label);
  }

  static void draw_directions(Canvas& canvas, const Panel& panel, const Rectangle& area) {
    if (lesser(area.height, area.width) < 3 * text_height) return;
    const Lettering above = lettering(panel.down.begins_at), beside = lettering(panel.across.begins_at);
    const auto print = [&](Index top, Index left, const Lettering& letter) {
      canvas.fill({top, left, letter.height, letter.width + 8}, black);
      canvas.print(top, left + 4, letter, white);
    };
    print(area.top, area.left + (area.width - above.width) / 2, above);
    print(area.top + (area.height - beside.height) / 2, area.left, beside);
  }

  void draw_colour_bar(Canvas& canvas, const Rectangle& bar) const {
    const auto last = static_cast<double>(bar.height - 1);
    for (Index y = 0; y < bar.height; ++y)
      canvas.fill({bar.top + y, bar.left, 1, bar.width}, colour_at(1 - static_cast<double>(y) / last));
    canvas.frame(bar);
    for (const auto& [value, label] : ticks_) {
      const Index y = bar.top +
                      std::lround((1 - range_.level_of(value)) * static_cast<double>(bar.height + rule_width)) -
                      rule_width;
      canvas.fill({y, bar.right() + rule_width, rule_width, tick_length}, black);
      canvas.print(y - label.height / 2, bar.right() + tick_length + gap, label);
    }
  }

  const Picture& picture_;
  bool has_where_;
  std::vector<Panel> panels_;
  ScaleBar scale_bar_;
  std::vector<Raster> cells_, outlines_, backgrounds_;
  std::vector<Lettering> captions_;
  ValueRange range_{}, background_range_{};
  std::vector<Tick> ticks_;
};

}  // namespace

void write_picture(const Path& path, const Layers& layers, const Picture& picture) {
  PictureDrawing(layers, picture).draw().save(path);
}

}  // namespace tessella::detail
