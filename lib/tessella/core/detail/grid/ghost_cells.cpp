#include "tessella/core/detail/grid/ghost_cells.hpp"

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {

GhostCells::GhostCells(const FaceRules& rules, const Array& array) : array_(array), interior_(array.box) {
  for (int axis = 0; axis < 3; ++axis) {
    Index widths[2] = {};
    for (const int side : {0, 1}) {
      if (rules[axis][side].rule != Rule::ghosts) continue;
      faces_ |= 1U << (2 * axis + side);
      widths[side] = static_cast<Index>(rules[axis][side].value);
    }
    if (widths[0] > array.box.end[axis] - widths[1]) {
      fail("axis ", axis - 3 + array.rank, " of the input has ", array.box.end[axis], " cells, too few for ", widths[0],
           " and ", widths[1], " ghost cells at its ends");
    }
    interior_.begin[axis] += widths[0];
    interior_.end[axis] -= widths[1];
  }
}

Array GhostCells::interior_of(const Array& other) const {
  if (other.box.extents() == interior_.extents()) return other.moved_to(interior_.begin);
  if (any() && other.box != array_.box) {
    fail("the input has shape ", shape_text(array_.box.end, array_.rank), ", or ",
         shape_text(interior_.extents(), array_.rank), " without its ghosts, but the output has shape ",
         shape_text(other.box.extents(), other.rank));
  }
  require_same_shape(array_, other);
  return other.piece(interior_);
}

void GhostCells::require_reach(const Box3& reach) const {
  for (int face = 0; face < 6; ++face) {
    const int axis = face / 2;
    const int side = face % 2;
    const Index cells = side == 0 ? -reach.begin[axis] : reach.end[axis] - 1;
    if (at(axis, side) && cells > width(axis, side))
      fail("this call has a reach of ", cells, ", which goes beyond ", describe(axis, side));
  }
}

std::string GhostCells::describe(int axis, int side) const {
  return text("the ", width(axis, side), width(axis, side) == 1 ? " ghost cell" : " ghost cells", " at the ",
              side == 0 ? "low" : "high", " face of axis ", axis - 3 + array_.rank);
}

FaceRules without_ghosts(FaceRules rules) {
  for (auto& axis : rules) {
    for (FaceRule& face : axis) face = face.rule == Rule::ghosts ? FaceRule{Rule::nearest} : face;
  }
  return rules;
}

}  // namespace tessella::detail
