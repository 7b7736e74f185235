#include "tessella/io/detail/preview/preview.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "tessella/core/detail/text.hpp"
#include "tessella/io/detail/preview/canvas.hpp"

namespace tessella::detail {
namespace {

constexpr Index margin = 12;
constexpr Index caption = Canvas::letter_height + 8;
constexpr Index bar_width = 16;
constexpr Index label_width = 11 * Canvas::letter_width;

/// The cells under one pixel.
struct Bin {
  double least = highest<double>;
  double most = lowest<double>;
  double mean = 0;
  double count = 0;
  double other = not_a_number<double>;  ///< a cell that is not finite

  void add(double value) {
    if (!std::isfinite(value)) {
      other = value;
      return;
    }
    least = std::min(least, value);
    most = std::max(most, value);
    ++count;
    mean += value / count - mean / count;
  }
};

/// A slice, binned to at most its size in pixels.
struct Panel {
  Box3 cells;
  int down, across;  ///< axes
  std::string title;
  Index height = 0, width = 0;
  Index rows = 0, columns = 0;
  std::vector<Bin> bins{};

  void read(Transfer& from) {
    rows = lesser(height, cells.extent(down));
    columns = lesser(width, cells.extent(across));
    bins.resize(rows * columns);
    Index3 part{1, 1, 1};
    part[across] = lesser<Index>(cells.extent(across), 1 << 20);
    part[down] = (1 << 20) / part[across];
    for (const Box3 box : Tiles<3>(cells, part)) {
      const Array piece = from.get(box);
      each_cell(box, [&](const Index3& cell) {
        bins[cell[down] * rows / cells.extent(down) * columns + cell[across] * columns / cells.extent(across)].add(
            load_as<double>(piece.data, piece.type, piece.offset(cell)));
      });
    }
  }
};

std::vector<Panel> panels_of(const Array& array, const Spacing& spacing) {
  const Box3& box = array.box;
  if (array.rank == 1) return {{box, 1, 2, "", 320, 720}};
  std::vector<Panel> panels;
  for (int axis = 0; axis < (array.rank == 3 ? 3 : 1); ++axis) {
    Box3 slice = box;
    slice.begin[axis] = box.extent(axis) / 2;
    slice.end[axis] = slice.begin[axis] + 1;
    panels.push_back({slice, axis == 0 ? 1 : 0, axis == 2 ? 1 : 2,
                      array.rank == 3 ? text("zyx"[axis], '=', slice.begin[axis]) : ""});
  }
  const auto length = [&](int axis) { return static_cast<long double>(box.extent(axis)) * spacing[axis]; };
  const long double scale =
      (array.rank == 3 ? 320 : 640) / std::max({array.rank == 3 ? length(0) : 0, length(1), length(2)});
  for (Panel& panel : panels) {
    panel.height = std::max<Index>(16, std::lround(length(panel.down) * scale));
    panel.width = std::max<Index>(16, std::lround(length(panel.across) * scale));
  }
  return panels;
}

ValueRange range_of(const std::vector<Panel>& panels) {
  ValueRange range{highest<double>, lowest<double>};
  for (const Panel& panel : panels) {
    for (const Bin& bin : panel.bins) range = {std::min(range.low, bin.least), std::max(range.high, bin.most)};
  }
  return range.low <= range.high ? range : ValueRange{0, 1};
}

double level_of(double value, const ValueRange& range) {
  if (range.low == range.high) return value == range.low ? 0.5 : (value - range.low) * highest<double>;
  return (value / 2 - range.low / 2) / (range.high / 2 - range.low / 2);
}

std::string label(double value) {
  std::array<char, 32> digits{};
  return {digits.data(),
          std::to_chars(digits.begin(), digits.end(), value, std::chars_format::general, std::abs(value) < 1e5 ? 5 : 4)
              .ptr};
}

void draw_image(Canvas& canvas, Index left, const Panel& panel, const ValueRange& range) {
  for (Index y = 0; y < panel.height; ++y) {
    for (Index x = 0; x < panel.width; ++x) {
      const Bin& bin = panel.bins[y * panel.rows / panel.height * panel.columns + x * panel.columns / panel.width];
      canvas.fill(margin + y, left + x, 1, 1, colour_of(level_of(bin.count > 0 ? bin.mean : bin.other, range)));
    }
  }
  canvas.print(margin + panel.height + 8, left, panel.title);
}

/// Each column spans its cells and reaches the next, so no peak is lost.
void draw_line(Canvas& canvas, Index left, const Panel& panel, const ValueRange& range) {
  canvas.fill(margin, left, panel.height, panel.width, {244, 244, 244});
  const auto top_of = [&](double value) {
    return std::lround((1 - std::clamp(level_of(value, range), 0.0, 1.0)) * static_cast<double>(panel.height - 2));
  };
  const auto place_of = [&](Index x) {
    return static_cast<double>(x * (panel.columns - 1)) / static_cast<double>(panel.width - 1);
  };
  const auto between = [&](Index x) {
    const double place = place_of(lesser(x, panel.width - 1));
    const Bin& before = panel.bins[static_cast<Index>(std::floor(place))];
    const Bin& after = panel.bins[static_cast<Index>(std::ceil(place))];
    return before.count > 0 && after.count > 0 ? std::lerp(before.mean, after.mean, place - std::floor(place))
                                               : not_a_number<double>;
  };
  for (Index x = 0; x < panel.width; ++x) {
    const Bin& bin = panel.bins[std::lround(place_of(x))];
    if (bin.count == 0) {
      canvas.fill(margin, left + x, panel.height, 1, colour_of(not_a_number<double>));
      continue;
    }
    Bin span = panel.columns == panel.width || is_nan(between(x)) ? bin : Bin{};
    span.add(between(x));
    span.add(between(x + 1));
    for (Index y = top_of(span.most); y <= top_of(span.least) + 1; ++y)
      canvas.fill(margin + y, left + x, 1, 2,
                  colour_of(1 - static_cast<double>(y) / static_cast<double>(panel.height)));
  }
  const std::string last = text(panel.cells.extent(2) - 1);
  canvas.print(margin + panel.height + 8, left, "0");
  canvas.print(margin + panel.height + 8, left + panel.width - std::ssize(last) * Canvas::letter_width, last);
}

}  // namespace

void write_preview(OutputFile& file, Transfer& from, const Spacing& spacing, const std::optional<ValueRange>& range) {
  std::vector<Panel> panels = panels_of(from.array(), spacing);
  const auto column_width = [](const Panel& panel) {
    return greater(panel.width, std::ssize(panel.title) * Canvas::letter_width) + margin;
  };
  Index height = 4 * Canvas::letter_height;
  Index width = margin;
  for (Panel& panel : panels) {
    panel.read(from);
    height = greater(height, panel.height);
    width += column_width(panel);
  }
  const ValueRange shown = range.value_or(range_of(panels));

  Canvas canvas(height + 2 * margin + caption, width + bar_width + margin + label_width);
  Index left = margin;
  for (const Panel& panel : panels) {
    (from.array().rank == 1 ? draw_line : draw_image)(canvas, left, panel, shown);
    left += column_width(panel);
  }
  for (Index y = 0; y < height; ++y)
    canvas.fill(margin + y, left, 1, bar_width,
                colour_of(1 - static_cast<double>(y) / static_cast<double>(height - 1)));
  canvas.print(margin, left + bar_width + 6, label(shown.high));
  canvas.print(margin + height - Canvas::letter_height, left + bar_width + 6, label(shown.low));
  canvas.save(file);
}

}  // namespace tessella::detail
