#include "tessella/io/detail/preview/picture.hpp"

#include <algorithm>
#include <set>

#include "tessella/io/detail/preview/colour_key.hpp"

namespace tessella::detail {
namespace {

using Colours = Picture::Colours;
using Values = Raster::Values;

constexpr std::size_t most_swatches = 8;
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
        panels_(panels_of(layers.field->array(), picture.calibration, picture.cuts)),
        scale_bar_(scale_bar_for(panels_, picture.calibration)) {
    for (const Panel& panel : panels_) {
      cells_.emplace_back(panel, *layers.field, shows_labels() ? Values::labels : Values::measures, layers.where);
      if (layers.outline != nullptr) outlines_.emplace_back(panel, *layers.outline, Values::labels);
      if (layers.over != nullptr) backgrounds_.emplace_back(panel, *layers.over, Values::measures);
      captions_.push_back(lettering(panel.caption));
      height_ = greater(height_, panel.down.pixels);
    }
    range_ =
        picture.range.value_or(picture.percentiles ? percentiles_of(cells_, *picture.percentiles) : range_of(cells_));
    background_range_ = percentiles_of(backgrounds_, {0.5, 99.5});
    key_ = colour_key(layers.field->array().type);
  }

  Canvas draw() const {
    Index right = margin;
    for (std::size_t i = 0; i < panels_.size(); ++i) right += column_width(i) + margin;
    const Index width =
        greater(right + (key_.width() > 0 ? key_.width() + margin : 0), Index{picture_.title.empty() ? 0 : 600});
    const Lettering title = title_lettering(picture_.title, width - 2 * margin);
    const Index top = margin + title.height + (title.height > 0 ? gap : 0) + captions_[0].height + gap / 2;
    Canvas canvas(top + greater(height_, key_.height()) + gap + text_height + margin, width);
    canvas.print(margin, margin, title);
    Index left = margin;
    for (std::size_t i = 0; i < panels_.size(); left += column_width(i++) + margin)
      draw_panel(canvas, i, {top, left, panels_[i].down.pixels, panels_[i].across.pixels});
    key_.draw(canvas, top, right);
    return canvas;
  }

 private:
  bool shows_labels() const { return picture_.colours == Colours::labels; }
  auto colour_map() const { return picture_.colours == Colours::grey ? grey : viridis; }
  Colour colour_of(double value) const {
    if (shows_labels()) return value == 0 ? black : label_colour(value);
    return colour_map()(range_.level_of(value));
  }

  /// Masks and a few phases get swatches. Many labels, or those that have been folded, need no key.
  ColourKey colour_key(Type type) const {
    if (!shows_labels() && type != Type::boolean)
      return {colour_map(), range_, range_of(cells_), !is_float(type), picture_.label, height_};
    std::vector<double> all;
    for (const Raster& raster : cells_) raster.add_finite_values(all);
    std::set<double> values;
    for (const double value : all) {
      if (value != 0 || backgrounds_.empty()) values.insert(shows_labels() ? value : std::round(value));
      if (values.size() > most_swatches || std::abs(value) >= 1e6) return {};
    }
    return {{values.begin(), values.end()}, [&](double value) { return colour_of(value); }, picture_.label};
  }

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
    return colour_of(*value);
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
    if (panel != scale_bar_.panel) return;
    canvas.fill(
        {area.bottom() + gap + (text_height - scale_bar_height) / 2, area.left, scale_bar_height, scale_bar_.width},
        black);
    canvas.print(area.bottom() + gap, area.left + scale_bar_.width + gap, scale_bar_.label);
  }

  const Picture& picture_;
  bool has_where_;
  std::vector<Panel> panels_;
  ScaleBar scale_bar_;
  std::vector<Raster> cells_, outlines_, backgrounds_;
  std::vector<Lettering> captions_;
  ValueRange range_{}, background_range_{};
  Index height_ = 0;
  ColourKey key_;
};

}  // namespace

void write_picture(const Path& path, const Layers& layers, const Picture& picture) {
  PictureDrawing(layers, picture).draw().save(path);
}

}  // namespace tessella::detail
