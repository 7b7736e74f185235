#pragma once
#include "tessella/core/detail/array/views.hpp"

// The balls of local thickness, summed up by blocks of cells and by groups of blocks. Lengths are in units of the
// finest spacing.
namespace tessella::detail::covering {

inline constexpr int side = 4;  ///< of a block in cells, and of a group in blocks
inline constexpr int block_size = side * side * side;
/// Up to this squared radius, a table tells whether a ball's cells lie in a neighbour's ball.
inline constexpr int tabled = 4096;

struct Summary {
  std::uint64_t centres;  ///< a bit for each cell of a block
  float largest;
};

struct Ball {
  Index3 centre;
  float radius;
};

struct Group {
  Ball largest;   ///< of those that are centred in it
  Ball lead;      ///< the largest of the groups' largest that reaches it
  float ceiling;  ///< no ball that reaches it is larger
};

struct Balls {
  Array radii, blocks;
  Box3 group_box;
  Group* groups;
  Index3 periods;  ///< 0 on an axis that is not periodic
  float* largest;
  const float* covers;
  double weights[3];
  double per_unit;

  /// Squared, and short of the surface by more than a float32 radius can be off.
  KOKKOS_FORCEINLINE_FUNCTION double squared(float radius) const {
    return (radius * per_unit) * (radius * per_unit) * (1 - 5e-7);
  }
  KOKKOS_FORCEINLINE_FUNCTION double length(const Index3& d) const {
    return weights[0] * static_cast<double>(d[0] * d[0]) + weights[1] * static_cast<double>(d[1] * d[1]) +
           weights[2] * static_cast<double>(d[2] * d[2]);
  }
  KOKKOS_FORCEINLINE_FUNCTION static Index3 place(int number) {
    return {number / (side * side), number / side % side, number % side};
  }
  KOKKOS_FORCEINLINE_FUNCTION static Index3 scaled(const Index3& position, Index factor) {
    return {position[0] * factor, position[1] * factor, position[2] * factor};
  }
  KOKKOS_FORCEINLINE_FUNCTION static Index3 member(const Box3& box, Index number) {
    return box.begin + Index3{number / (box.extent(1) * box.extent(2)), number / box.extent(2) % box.extent(1),
                              number % box.extent(2)};
  }
  KOKKOS_FORCEINLINE_FUNCTION Group& group_at(const Index3& group) const {
    return groups[(group[0] * group_box.end[1] + group[1]) * group_box.end[2] + group[2]];
  }

  /// A cell is covered where it lies, or a period before or after that. This box numbers those images.
  KOKKOS_FORCEINLINE_FUNCTION Box3 images() const {
    const Index3 turns{periods[0] > 0 ? 1 : 0, periods[1] > 0 ? 1 : 0, periods[2] > 0 ? 1 : 0};
    return {Index3{} - turns, turns + Index3{1, 1, 1}};
  }
  KOKKOS_FORCEINLINE_FUNCTION Index3 image_of(const Index3& cell, Index number) const {
    const Index3 turns = member(images(), number);
    return cell + Index3{turns[0] * periods[0], turns[1] * periods[1], turns[2] * periods[2]};
  }

  /// The groups from which a ball of this radius may reach the cube of `cells` at `first`.
  KOKKOS_FORCEINLINE_FUNCTION Box3 groups_near(const Index3& first, Index cells, float radius) const {
    Box3 near = group_box;
    for (int axis = 0; axis < 3; ++axis) {
      const auto reach = static_cast<Index>(radius * per_unit / std::sqrt(weights[axis])) + cells;
      near.begin[axis] = lesser(near.end[axis], greater<Index>(0, first[axis] - reach) / (side * side));
      near.end[axis] = lesser(near.end[axis], greater<Index>(0, first[axis] + reach + side * side) / (side * side));
    }
    return near;
  }

  /// Whether a ball of this radius, centred in the cube of `cells` at `corner`, can reach that of `own` at `first`.
  KOKKOS_FORCEINLINE_FUNCTION bool reaches(float radius, const Index3& corner, Index cells, const Index3& first,
                                           Index own) const {
    Index3 gap{};
    for (int axis = 0; axis < 3; ++axis)
      gap[axis] =
          greater<Index>(0, greater(corner[axis] - first[axis] - (own - 1), first[axis] - corner[axis] - (cells - 1)));
    return length(gap) < squared(radius);
  }
};

}  // namespace tessella::detail::covering
