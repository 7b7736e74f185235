#include "tessella/io/detail/preview/canvas.hpp"

#include <algorithm>
#include <cmath>

#include "tessella/io/detail/png/png.hpp"

namespace tessella::detail {
namespace {

double distance_to(const Point& from, const Point& to, const Point& point) {
  const double dy = to.y - from.y, dx = to.x - from.x;
  const double along =
      std::clamp(((point.y - from.y) * dy + (point.x - from.x) * dx) / greater(dy * dy + dx * dx, 1e-12), 0.0, 1.0);
  const double y = from.y + along * dy - point.y, x = from.x + along * dx - point.x;
  return std::sqrt(y * y + x * x);
}

/// Calls `visit(y, x)` at least for the pixels of the box that are within `reach` of the segment.
template <class Visit>
void each_pixel_near(const Point& from, const Point& to, double reach, const Box3& box, const Visit& visit) {
  const auto within = [&](double place, int axis) {
    return static_cast<Index>(
        std::clamp(place, static_cast<double>(box.begin[axis]), static_cast<double>(box.end[axis])));
  };
  const auto x_at = [&](double y) {
    return std::lerp(from.x, to.x, std::clamp((y - from.y) / (to.y - from.y), 0.0, 1.0));
  };
  for (Index y = within(lesser(from.y, to.y) - reach, 1); y < within(greater(from.y, to.y) + reach + 1, 1); ++y) {
    const double first = from.y == to.y ? from.x : x_at(static_cast<double>(y) - reach);
    const double last = from.y == to.y ? to.x : x_at(static_cast<double>(y) + 1 + reach);
    for (Index x = within(lesser(first, last) - reach, 2); x < within(greater(first, last) + reach + 1, 2); ++x)
      visit(y, x);
  }
}

}  // namespace

Box3 Canvas::pixels_in(const Rectangle& area) const {
  return intersection(Box3{{0, area.top, area.left}, {1, area.bottom(), area.right()}}, Box3{{}, {1, height_, width_}});
}

void Canvas::fill(const Rectangle& area, const Colour& colour) {
  each_cell(pixels_in(area), [&](const Index3& pixel) { set(pixel[1], pixel[2], colour); });
}

void Canvas::frame(const Rectangle& area) {
  for (const Index top : {area.top - rule_width, area.bottom()})
    fill({top, area.left - rule_width, rule_width, area.width + 2 * rule_width}, black);
  for (const Index left : {area.left - rule_width, area.right()})
    fill({area.top, left, area.height, rule_width}, black);
}

void Canvas::stroke(std::span<const Point> points, double width, const Colour& colour, const Rectangle& area) {
  const Box3 box = pixels_in(area);
  const auto is_finite = [](const Point& point) { return std::isfinite(point.y) && std::isfinite(point.x); };
  const double reach = width / 2 + 0.5;
  // Where segments meet, a pixel is coloured once.
  std::vector<float> cover(box.size());
  const auto cover_at = [&](Index y, Index x) -> float& {
    return cover[(y - box.begin[1]) * box.extent(2) + x - box.begin[2]];
  };
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (!is_finite(points[i])) continue;
    const Point& to = i + 1 < points.size() && is_finite(points[i + 1]) ? points[i + 1] : points[i];
    each_pixel_near(points[i], to, reach, box, [&](Index y, Index x) {
      const double inside =
          reach - distance_to(points[i], to, {static_cast<double>(y) + 0.5, static_cast<double>(x) + 0.5});
      cover_at(y, x) = greater(cover_at(y, x), static_cast<float>(lesser(inside, 1.0)));
    });
  }
  each_cell(box, [&](const Index3& pixel) {
    if (const float part = cover_at(pixel[1], pixel[2]); part > 0)
      set(pixel[1], pixel[2], mixed(pixels_[pixel[1] * width_ + pixel[2]], colour, part));
  });
}

void Canvas::triangle(Index y, Index x, Index height, Index width, const Colour& colour) {
  for (Index row = 0; row < std::abs(height); ++row) {
    const Index half = width * (std::abs(height) - row) / std::abs(height) / 2;
    fill({y + (height < 0 ? -row : row), x - half, 1, 2 * half}, colour);
  }
}

void Canvas::print(Index top, Index left, const Lettering& text, const Colour& colour) {
  each_cell(pixels_in({top, left, text.height, text.width}), [&](const Index3& pixel) {
    const double ink = text.ink[(pixel[1] - top) * text.width + pixel[2] - left] / 255.0;
    set(pixel[1], pixel[2], mixed(pixels_[pixel[1] * width_ + pixel[2]], colour, ink));
  });
}

void Canvas::save(const Path& path) const {
  OutputFile file(path);
  write_png(file, {height_, width_, 8, true, 300}, [&](Index y) { return pixels_.data() + y * width_; });
  file.commit();
}

}  // namespace tessella::detail
