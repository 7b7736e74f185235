#include "tessella/io/detail/preview/panel.hpp"

#include <algorithm>

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

constexpr Index thinnest = 16;

void turn_upright(Panel& panel, const Calibration& calibration) {
  if (!calibration.orientation) return;
  const Orientation world = calibration.orientation->in_lps();
  const auto along = [&](const Panel::Side& side) { return nearest_world_axis(world.steps[side.axis]); };
  const auto falls = [&](const Panel::Side& side) { return world.steps[side.axis][along(side)] < 0; };
  if (!world.map && !world.is_anatomical()) return;
  if (along(panel.down) < along(panel.across)) std::swap(panel.down, panel.across);
  for (Panel::Side* side : {&panel.down, &panel.across}) {
    const bool rises_upwards = along(*side) == 2 || (world.map && side == &panel.down);
    side->is_flipped = length_of(world.steps[side->axis]) > 0 && falls(*side) != rises_upwards;
  }
  if (!world.map) panel.caption = text("← ", "RAS"[along(panel.across)], "  ↑ ", "RAS"[along(panel.down)]);
}

/// Labels beyond 2^53 stay apart.
double label_at(const Array& piece, const Index3& cell) {
  if (is_float(piece.type)) {
    const auto label = load_as<double>(piece.data, piece.type, piece.offset(cell));
    return std::isfinite(label) ? std::fmod(label, 0x1p40) : 0;
  }
  const auto label = load_as<Int128>(piece.data, piece.type, piece.offset(cell));
  return label > -1'000'000 && label <= 0
             ? static_cast<double>(label)
             : static_cast<double>(static_cast<std::uint64_t>(label - 1) % 999'999'999'989 + 1);
}

std::vector<Index> bins_of(const Panel::Side& side, Index bins) {
  std::vector<Index> each(side.pixels);
  for (Index pixel = 0; pixel < side.pixels; ++pixel) each[pixel] = (2 * pixel + 1) * bins / (2 * side.pixels);
  if (side.is_flipped) std::ranges::reverse(each);
  return each;
}

}  // namespace

std::vector<Panel> panels_of(const Array& field, const Calibration& calibration, const std::vector<Cut>& cuts) {
  const auto length = [&](int axis) {
    const int stand_in = calibration.known[2] == Known::stated ? 2 : 1;
    return static_cast<long double>(field.box.extent(axis)) *
           calibration.spacing[calibration.known[axis] == Known::unknown ? stand_in : axis];
  };
  std::vector<Panel> panels;
  long double longest = 0;
  for (const auto [axis, index] : cuts) {
    Panel& panel = panels.emplace_back(Panel{field.box, {axis == 0 ? 1 : 0}, {axis == 2 ? 1 : 2}});
    panel.cells.end[axis] = (panel.cells.begin[axis] = index) + 1;
    turn_upright(panel, calibration);
    if (field.rank == 3)
      panel.caption = text("zyx"[panel.across.axis], "zyx"[panel.down.axis], " slice ", index,
                           panel.caption.empty() ? "" : "    ", panel.caption);
    longest = std::max({longest, length(panel.down.axis), length(panel.across.axis)});
  }
  for (Panel& panel : panels) {
    for (Panel::Side* side : {&panel.down, &panel.across})
      side->pixels =
          greater<Index>(thinnest, std::lround(length(side->axis) / longest *
                                               (cuts.size() > 1 ? lesser<Index>(560, 1680 / std::ssize(cuts)) : 900)));
  }
  return panels;
}

Raster::Raster(const Panel& panel, Transfer& from, Values kind, Transfer* where)
    : rows_(lesser(panel.down.pixels, panel.cells.extent(panel.down.axis))),
      columns_(lesser(panel.across.pixels, panel.cells.extent(panel.across.axis))),
      row_of_(bins_of(panel.down, rows_)),
      column_of_(bins_of(panel.across, columns_)),
      bins_(rows_ * columns_) {
  const Index3 shape = panel.cells.extents();
  const int down = panel.down.axis, across = panel.across.axis;
  for (const Box3 box : Tiles<3>(panel.cells, row_tile(shape, {}, 1, 1 << 20))) {
    const Array piece = from.get(box);
    const Array shown = where != nullptr ? where->get(box) : Array();
    each_cell(box, [&](const Index3& cell) {
      Bin& bin = bins_[cell[down] * rows_ / shape[down] * columns_ + cell[across] * columns_ / shape[across]];
      const bool is_shown = where == nullptr || *shown.at<bool>(cell);
      bin.lead += is_shown ? 1 : -1;
      if (is_shown) add(bin, piece, cell, kind);
    });
  }
}

void Raster::add(Bin& bin, const Array& piece, const Index3& cell, Values kind) {
  const double value =
      kind == Values::labels ? label_at(piece, cell) : load_as<double>(piece.data, piece.type, piece.offset(cell));
  range_.take(value);
  if (bin.count == 0) bin.value = value;
  if (!std::isfinite(value)) return;
  ++bin.count;
  if (kind == Values::measures) bin.value += value / bin.count - bin.value / bin.count;
}

std::optional<double> Raster::at(Index y, Index x) const {
  const Bin& bin = bins_[row_of_[y] * columns_ + column_of_[x]];
  return bin.lead >= 0 ? std::optional(bin.value) : std::nullopt;
}

void Raster::add_finite_values(std::vector<double>& values) const {
  for (const Bin& bin : bins_) {
    if (bin.count > 0 && bin.lead >= 0) values.push_back(bin.value);
  }
}

}  // namespace tessella::detail
