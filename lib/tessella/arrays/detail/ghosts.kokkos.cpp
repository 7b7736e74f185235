#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/exec/cells.hpp"

namespace tessella::detail {
namespace {

template <class T>
struct FillGhosts {
  Array in, out;
  Edges edges;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& cell) const {
    const Ghost z = edges.axes[0].ghost(cell[0]);
    const Ghost y = edges.axes[1].ghost(cell[1]);
    const Ghost x = edges.axes[2].ghost(cell[2]);
    store_as(out.data, out.type, out.offset(cell),
             edges.apply(z, y, x, load_as<T>(in.data, in.type, in.offset({z.index, y.index, x.index}))));
  }
};

}  // namespace

void copy_with_ghosts(const Space& space, const Array& in, const Edges& edges, const Array& out) {
  const Box3 inner = intersection(in.box, out.box);
  copy_cells(space, in.piece(inner), out.piece(inner));
  const Order order = memory_order(out);
  Box3 rest = out.box;
  for (int axis = 0; axis < 3; ++axis) {
    Box3 low = rest;
    Box3 high = rest;
    rest.begin[axis] = low.end[axis] = inner.begin[axis];
    rest.end[axis] = high.begin[axis] = inner.end[axis];
    for (const Box3& side : {low, high}) {
      if (side.empty()) continue;
      visit_carrier(is_float(out.type) ? out.type : exact_carrier(in.type), [&]<class T>(T) {
        for_cells("tessella::stencil::ghosts", space, order(side), {},
                  FillGhosts<T>{in.in_order(order), out.in_order(order), edges.in_order(order)});
      });
    }
  }
}

}  // namespace tessella::detail
