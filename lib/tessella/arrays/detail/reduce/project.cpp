#include "tessella/arrays/detail/reduce/project.hpp"

#include <algorithm>

#include "tessella/arrays/detail/portable.hpp"
#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/simd/rows.hpp"

namespace tessella::detail {
namespace {

constexpr Index row_cells = 512;

/// One loop for each projection, so that each vectorises.
template <class T>
void combine(Projection with, T* __restrict totals, const T* __restrict cells, Index count) {
  const auto loop = [&](auto kind) {
    for (Index i = 0; i < count; ++i) totals[i] = projected(kind.value, totals[i], cells[i]);
  };
  if (with == Projection::max) return loop(std::integral_constant<Projection, Projection::max>());
  if (with == Projection::min) return loop(std::integral_constant<Projection, Projection::min>());
  loop(std::integral_constant<Projection, Projection::sum>());
}

/// Rows run across the dropped axis, on axis 2.
template <class T>
void project_across(const Array& in, const Array& out, Projection with, const Box3& tile) {
  T totals[row_cells];
  T cells[row_cells];
  each_row(tile, [&](const Index3& first) {
    const Index count = tile.extent(2);
    std::fill_n(totals, count, projection_start<T>(with));
    for (Index z = 0; z < in.box.end[0]; ++z) {
      load_row(in, {z, first[1], first[2]}, count, cells);
      combine(with, totals, cells, count);
    }
    for (Index i = 0; i < count; ++i) store_projection(out, first + Index3{0, 0, i}, with, totals[i], in.box.end[0]);
  });
}

/// Rows run along the dropped axis.
template <class T>
void project_along(const Array& in, const Array& out, Projection with, const Box3& tile) {
  constexpr Index ways = 16;
  T cells[row_cells];
  each_cell(tile, [&](const Index3& cell) {
    T totals[ways];
    std::fill_n(totals, ways, projection_start<T>(with));
    for (Index z = 0; z < in.box.end[0]; z += row_cells) {
      const Index count = std::min(row_cells, in.box.end[0] - z);
      convert_row(in.address({z, cell[1], cell[2]}), in.type, in.stride[0], cells, type_of<T>(), 1, count);
      for (Index i = 0; i < count; i += ways) combine(with, totals, cells + i, std::min(ways, count - i));
    }
    for (Index way = 1; way < ways; ++way) totals[0] = projected(with, totals[0], totals[way]);
    store_projection(out, cell, with, totals[0], in.box.end[0]);
  });
}

}  // namespace

void project(const Space& space, const Array& in, const Array& out, Projection with) {
  const Order memory = memory_order(in);
  const bool along = memory.logical[2] == 0;
  const Order order = memory.logical[along ? 1 : 2] == 1 ? Order{{0, 2, 1}} : Order{};
  const Array from = in.in_order(order);
  const Array to = out.in_order(order);
  if (space.is_portable()) return project_portably(space, from, to, with);
  if constexpr (has_device) {
    if (space.on_device()) return project_on_device(space, from, to, with);
  }
  const Index3 tile = balanced_tile(to.box.end, {1, 1, row_cells}, space.workers(), {1, 1, 16});
  visit_projection_type(in.type, [&]<class T>(T) {
    space.for_tiles("tessella::project", to.box, tile, [&](const Box3& part, int) {
      (along ? project_along<T> : project_across<T>)(from, to, with, part);
    });
  });
}

}  // namespace tessella::detail
