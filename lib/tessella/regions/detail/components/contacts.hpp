#pragma once

#include "tessella/regions/detail/block.hpp"
#include "tessella/regions/detail/components/seams.hpp"

namespace tessella::detail {

struct FaceCell {
  static constexpr Index none = -1;

  Index piece;
  std::uint64_t value;  ///< only cells with equal ones are joined
};

/// Gives the cells of a box in this rank's block, in memory order.
using FaceReader = std::function<std::vector<FaceCell>(const Box3&)>;

/// Collective. The links between the pieces of this rank and those of lower ranks.
std::vector<Seams::Link> links_across_faces(const RegionGrid& grid, int connectivity, const FaceReader& read);

}  // namespace tessella::detail
