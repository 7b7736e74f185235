#pragma once

#include "tessella/distributed/detail/gather.hpp"

namespace tessella::detail {

/// Copies a rank's block with a halo on every side, which comes from the other ranks and from the grid's faces.
class Padding {
 public:
  /// `own` is the block, and needs no data. The copy takes its memory from `arena`.
  Padding(const Distribution& grid, const Array& own, const Index3& width, const Edges& edges, Arena& arena);

  Array run(const Space& space, const Array& own, std::byte* workspace) const;

 private:
  Index3 width_;
  Edges edges_;
  Arena::Cells padded_;
  Gather gather_;
};

}  // namespace tessella::detail
