#include "tessella/morphology/detail/rank/sliding_plan.hpp"

#include <algorithm>

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/morphology/detail/flat/chord_program.hpp"

namespace tessella::detail {
namespace {

/// By the work of a line: its first window, and a step for each of its cells.
Index3 axes_by_cost(const Window& window, const Index3& shape) {
  Index3 costs{};
  for (int axis = 0; axis < 3; ++axis) {
    each_chord(window, axis, [&](const Index3& /*first*/, Index /*length*/) { costs[axis] += 2; });
    costs[axis] += shape[axis] > 1 ? window.count() / shape[axis] : 4 * window.count();
  }
  Index3 axes{2, 1, 0};
  std::stable_sort(axes.values, axes.values + 3, [&](Index a, Index b) { return costs[a] < costs[b]; });
  return axes;
}

/// A larger tile sorts fewer halo cells for each result, but its window's ranks lie further apart.
Index3 tile_for(const Pass& pass, const Index3& halo, Index along) {
  constexpr Index most_cells = Index{1} << 18;
  const Index least_cells = pass.space.on_device() ? 4096 : 1024;
  const Index3 shape = pass.order(pass.out_shape);
  Index3 tile{};
  for (Index halos = 3; halos > 0; --halos) {
    for (int axis = 0; axis < 3; ++axis)
      tile[axis] = lesser(shape[axis], greater<Index>(halos * halo[axis], axis == 2 ? 16 : 1));
    if (volume(tile + halo) <= most_cells) break;
  }
  tile[along] *= ceil_div(least_cells, volume(tile + halo));
  if (!pass.space.on_device()) return balanced_tile(shape, tile, pass.space.workers(), halo + Index3{1, 1, 16});
  for (int axis = 0; axis < 3; ++axis) tile[axis] = even_length(shape[axis], tile[axis]);
  return tile;
}

}  // namespace

Slide plan_slide(const Pass& pass) {
  const Window window = pass.window.in_order(pass.order);
  const Index3 halo = window.reach().extents() - Index3{1, 1, 1};
  Slide slide{};
  slide.axes = axes_by_cost(window, pass.order(pass.out_shape));
  slide.tile = tile_for(pass, halo, slide.axes[0]);
  slide.padded = slide.tile + halo;
  slide.stride = {slide.padded[1] * slide.padded[2], slide.padded[2], 1};
  for (int i = 0; i < 2; ++i) {
    const auto axis = static_cast<int>(slide.axes[i]);
    each_chord(window, axis, [&](const Index3& first, Index length) {
      const Index begin = dot(first, slide.stride);
      slide.chords[i].push_back(
          {static_cast<std::int32_t>(begin), static_cast<std::int32_t>(begin + length * slide.stride[axis])});
    });
  }
  return slide;
}

}  // namespace tessella::detail
