#include "tessella/arrays/detail/scratch_tile.hpp"

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {

Index3 scratch_tile(const Index3& shape, const Index3& wanted, const Index3& halo, Index row, Index usual, Index most) {
  double least = 1;
  for (const Index width : halo.values) {
    if (width < 0) fail("a halo cannot be negative, but it is ", width);
    least *= 2 * static_cast<double>(width) + 1;
  }
  if (least > static_cast<double>(most))
    fail("one cell with its halo has ", least, " cells, but this space's scratch holds ", most);
  const auto held = [&](const Index3& tile) { return volume(tile + halo + halo); };
  const auto length = [&](int axis) { return greater<Index>(shape[axis], 1); };
  Index3 tile{1, 1, lesser(length(2), length(0) * length(1) == 1 ? usual : row)};
  for (int axis = 0; axis < 3 && wanted[2] > 0; ++axis) tile[axis] = lesser(lesser(wanted[axis], length(axis)), most);
  // Grow where the halo is the largest part of the tile; without a halo, in memory order.
  while (wanted[2] == 0 && (tile[0] < length(0) || tile[1] < length(1))) {
    const int axis =
        tile[1] == length(1) || (tile[0] < length(0) && halo[0] * tile[1] > greater<Index>(halo[1], 1) * tile[0]) ? 0
                                                                                                                  : 1;
    Index3 larger = tile;
    larger[axis] = lesser(2 * tile[axis], length(axis));
    if (held(larger) > usual) break;
    tile = larger;
  }
  while (static_cast<double>(tile[0] * tile[1]) * static_cast<double>(tile[2]) > static_cast<double>(most) ||
         held(tile) > most) {
    const int axis = tile[0] > 1 && tile[0] >= tile[1] ? 0 : (tile[1] > 1 ? 1 : 2);
    tile[axis] = (tile[axis] + 1) / 2;
  }
  return tile;
}

}  // namespace tessella::detail
