#pragma once

#include "tessella/core/detail/grid/edges.hpp"
#include "tessella/distributed/detail/halos.hpp"

namespace tessella::detail {

/// Copies a rank's subdomain with a halo on every side, which comes from the other ranks and from the grid's faces.
class Padding {
 public:
  /// `own` is the subdomain, and needs no data.
  Padding(const Distribution& grid, const Array& own, const Index3& width, const Edges& edges);

  std::size_t workspace_bytes() const { return aligned(padded_.bytes()) + halos_.workspace_bytes(); }
  /// Collective. The copy lies in the workspace.
  Array run(const Space& space, const Array& own, std::byte* workspace) const;

 private:
  Box3 grown(const Box3& box) const { return box.empty() ? box : Box3{box.begin - width_, box.end + width_}; }

  Index3 width_;
  Edges edges_;
  Halos halos_;
  Array padded_;
};

}  // namespace tessella::detail
