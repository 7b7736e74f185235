#include "tessella/io/detail/preview/plot.hpp"

#include <algorithm>

#include "tessella/core/detail/array/type.hpp"
#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/preview/canvas.hpp"

namespace tessella::detail {
namespace {

constexpr Index plot_height = 600, usual_width = 900, widest_plot = 1900;
constexpr Index category_width = 32;
constexpr double line_width = 4, dot_width = 14;
constexpr std::size_t most_dots = 40;
constexpr std::size_t most_legend_rows = 13;
constexpr Index swatch_width = 48;
constexpr Colour grid_colour{235, 235, 235};

bool are_whole(const std::vector<Curve>& curves, std::vector<double> Curve::*values) {
  return std::ranges::all_of(curves, [&](const Curve& curve) {
    return std::ranges::all_of(curve.*values, [](double value) { return !(value > std::floor(value)); });
  });
}

/// With so much of its length more at each end.
ValueRange padded(ValueRange range, double below, double above) {
  if (range.empty()) return {0, 1};
  constexpr double largest = std::numeric_limits<double>::max();
  const double half = range.high / 2 - range.low / 2;
  if (half <= 1e-13 * std::abs(range.low)) {
    const double side = range.low == 0 ? 1 : 0.1 * std::abs(range.low);
    return {greater(range.low - side, -largest), lesser(range.high + side, largest)};
  }
  return {greater(range.low - 2 * below * half, -largest), lesser(range.high + 2 * above * half, largest)};
}

/// Of each run of points in one column of pixels: the first, the lowest, the highest and the last (Jugel et al., M4).
std::vector<Point> thinned(const std::vector<Point>& points) {
  std::vector<Point> kept;
  for (auto first = points.begin(); first != points.end();) {
    const auto end = std::find_if(first + 1, points.end(), [&](const Point& point) {
      return std::floor(point.x) != std::floor(first->x) || is_nan(point.y) != is_nan(first->y);
    });
    const auto [top, bottom] = std::ranges::minmax_element(first, end, {}, &Point::y);
    kept.push_back(*first);
    if (end - first > 1) kept.insert(kept.end(), {*std::min(top, bottom), *std::max(top, bottom), end[-1]});
    first = end;
  }
  return kept;
}

class PlotDrawing {
 public:
  explicit PlotDrawing(const Plot& plot)
      : plot_(plot), width_(std::clamp(std::ssize(plot.categories) * category_width, usual_width, widest_plot)) {
    find_ranges();
    y_ticks_ = plot.logarithmic ? decade_ticks(y_, 7)
                                : round_ticks(y_, 7, y_.high - y_.low >= 2 && are_whole(plot.curves, &Curve::y));
    plot.categories.empty() ? number_x_axis() : name_x_axis();
    list_curves();
  }

  Canvas draw() {
    const Lettering title = title_lettering(plot_.title, width_);
    const Lettering x_label = paragraph(plot_.x_label, width_);
    const Lettering y_label = paragraph(plot_.y_label, plot_height).turned();
    area_ = {margin + title.height + gap, margin + y_label.width + gap + widest(y_ticks_) + gap + tick_length,
             plot_height, width_};
    Index below = 0;
    for (const Tick& tick : x_ticks_) below = greater(below, tick.label.height);
    const Index x_label_top = area_.bottom() + tick_length + below + 2 * gap;
    const Index beside = legend_.empty() ? widest(x_ticks_) / 2 : 2 * gap + swatch_width + gap + legend_width_;
    Canvas canvas(x_label_top + x_label.height + margin,
                  area_.right() + (plot_.categories.empty() || !legend_.empty() ? beside : 0) + margin);
    canvas.print(margin, area_.left + (area_.width - title.width) / 2, title);
    canvas.print(x_label_top, area_.left + (area_.width - x_label.width) / 2, x_label);
    canvas.print(area_.top + (area_.height - y_label.height) / 2, margin, y_label);
    draw_ticks(canvas);
    for (std::size_t number = 0; number < plot_.curves.size(); ++number) draw_curve(canvas, number);
    canvas.frame(area_);
    draw_legend(canvas);
    return canvas;
  }

 private:
  double scaled(double value) const { return plot_.logarithmic ? std::log10(value) : value; }
  double x_of(double value) const {
    return static_cast<double>(area_.left) + x_.level_of(value) * static_cast<double>(width_);
  }
  double y_of(double value) const {
    return static_cast<double>(area_.bottom()) - std::clamp(y_.level_of(value), -1e3, 1e3) * plot_height;
  }
  Colour colour_of(std::size_t curve) const { return curve_colour(curve, plot_.curves.size()); }
  bool has_dots(const Curve& curve) const {
    return !curve.is_histogram() && (!plot_.categories.empty() || curve.y.size() <= most_dots);
  }

  void find_ranges() {
    for (const Curve& curve : plot_.curves) {
      for (const double x : curve.x) x_.take(x);
      for (const double y : curve.y) y_.take(scaled(y));
    }
    const bool counts = !plot_.logarithmic && std::ranges::any_of(plot_.curves, &Curve::is_histogram);
    y_ = counts ? padded({0, greater(y_.high, 1.0)}, 0, 0.05) : padded(y_, 0.05, 0.05);
    if (const auto& given = plot_.range) y_ = padded({scaled(given->low), scaled(given->high)}, 0, 0);
    x_ = plot_.categories.empty() ? padded(x_, 0.03, 0.03)
                                  : ValueRange{-0.5, static_cast<double>(plot_.categories.size()) - 0.5};
  }

  void number_x_axis() {
    for (int most = 8; most >= 2; --most) {
      x_ticks_ = round_ticks(x_, most, are_whole(plot_.curves, &Curve::x));
      if (std::ssize(x_ticks_) * (widest(x_ticks_) + 3 * gap) <= width_) return;
    }
  }

  void name_x_axis() {
    const Index count = std::ssize(plot_.categories);
    for (Index number = 0; number < count; number += ceil_div(count * category_width, width_))
      x_ticks_.push_back({static_cast<double>(number), lettering(plot_.categories[number], 420)});
    if (count * (widest(x_ticks_) + gap) <= width_) return;
    for (Tick& tick : x_ticks_) tick.label = tick.label.turned();
  }

  /// Many curves have colours in their order, so a few tell the others.
  void list_curves() {
    const std::size_t count = plot_.curves.size();
    const std::size_t rows = count > most_legend_rows ? most_legend_rows - 1 : (count > 1 ? count : 0);
    for (std::size_t row = 0; row < rows; ++row) {
      const std::size_t curve = row * (count - 1) / (rows - 1);
      legend_.emplace_back(curve, lettering(plot_.curves[curve].name, 520));
    }
    if (count > most_legend_rows) legend_.emplace_back(count, lettering(text("(", rows, " of ", count, ")")));
    for (const auto& [curve, name] : legend_) legend_width_ = greater(legend_width_, name.width);
  }

  void draw_ticks(Canvas& canvas) const {
    for (const auto& [value, label] : y_ticks_) {
      const Index y = std::lround(y_of(value));
      canvas.fill({y - rule_width / 2, area_.left, rule_width, area_.width}, grid_colour);
      canvas.fill({y - rule_width / 2, area_.left - tick_length - rule_width, rule_width, tick_length}, black);
      canvas.print(y - label.height / 2, area_.left - tick_length - gap - label.width, label);
    }
    for (const auto& [value, label] : x_ticks_) {
      const Index x = std::lround(x_of(value));
      if (!plot_.categories.empty())
        canvas.fill({area_.top, x - rule_width / 2, area_.height, rule_width}, grid_colour);
      canvas.fill({area_.bottom() + rule_width, x - rule_width / 2, tick_length, rule_width}, black);
      canvas.print(area_.bottom() + tick_length + gap, x - label.width / 2, label);
    }
  }

  /// The outline of its bins, which are shaded if it is the only curve.
  std::vector<Point> outline_of(Canvas& canvas, const Curve& histogram) const {
    const auto floor = static_cast<double>(area_.bottom()) + (plot_.logarithmic ? line_width : 0);
    std::vector<Point> points{{floor, x_of(histogram.x[0])}};
    for (std::size_t bin = 0; bin < histogram.y.size(); ++bin) {
      const double y = lesser(floor, y_of(scaled(histogram.y[bin])));
      const double from = x_of(histogram.x[bin]), to = x_of(histogram.x[bin + 1]);
      points.insert(points.end(), {{y, from}, {y, to}});
      const Index top = greater<Index>(area_.top, std::lround(y));
      if (plot_.curves.size() == 1)
        canvas.fill({top, std::lround(from), area_.bottom() - top, std::lround(to) - std::lround(from)},
                    mixed(white, colour_of(0), 0.35));
    }
    points.push_back({floor, points.back().x});
    return points;
  }

  void draw_curve(Canvas& canvas, std::size_t number) const {
    const Curve& curve = plot_.curves[number];
    if (curve.is_histogram())
      return canvas.stroke(thinned(outline_of(canvas, curve)), line_width, colour_of(number), area_);
    std::vector<Point> points, dots;
    for (std::size_t i = 0; i < curve.y.size(); ++i) {
      const double value = scaled(curve.y[i]);
      points.push_back({std::isfinite(value) ? y_of(value) : not_a_number<double>, x_of(curve.x[i])});
      if (!has_dots(curve)) continue;
      dots.insert(dots.end(), {points.back(), {not_a_number<double>, 0}});
      // One beyond the axis, or infinite, is an arrowhead at its edge.
      if (value > y_.high) canvas.triangle(area_.top + 16, std::lround(points.back().x), -16, 20, colour_of(number));
      if (value < y_.low) canvas.triangle(area_.bottom() - 17, std::lround(points.back().x), 16, 20, colour_of(number));
    }
    if (plot_.categories.empty()) canvas.stroke(thinned(points), line_width, colour_of(number), area_);
    if (!dots.empty()) canvas.stroke(dots, dot_width, colour_of(number), area_);
  }

  void draw_legend(Canvas& canvas) const {
    Rectangle swatch{area_.top, area_.right() + 2 * gap, text_height, swatch_width};
    for (const auto& [curve, name] : legend_) {
      if (curve < plot_.curves.size()) draw_swatch(canvas, swatch, curve);
      canvas.print(swatch.top, swatch.right() + gap, name);
      swatch.top += text_height + 10;
    }
  }

  void draw_swatch(Canvas& canvas, const Rectangle& swatch, std::size_t curve) const {
    const double y = static_cast<double>(swatch.top) + text_height / 2.0,
                 x = static_cast<double>(swatch.left) + swatch_width / 2.0;
    if (plot_.categories.empty())
      canvas.stroke(std::array{Point{y, x - swatch_width}, Point{y, x + swatch_width}}, line_width, colour_of(curve),
                    swatch);
    if (has_dots(plot_.curves[curve])) canvas.stroke(std::array{Point{y, x}}, dot_width, colour_of(curve), swatch);
  }

  const Plot& plot_;
  Index width_;
  ValueRange x_ = ValueRange::none(), y_ = ValueRange::none();
  std::vector<Tick> x_ticks_, y_ticks_;
  std::vector<std::pair<std::size_t, Lettering>> legend_;  ///< by the curves' numbers
  Index legend_width_ = 0;
  Rectangle area_;
};

}  // namespace

void write_plot(const Path& path, const Plot& plot) { PlotDrawing(plot).draw().save(path); }

}  // namespace tessella::detail
