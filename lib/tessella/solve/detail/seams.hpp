#pragma once

#include "tessella/solve/detail/system.hpp"

namespace tessella::detail {

/// Knows which of this rank's regions go on in other blocks. On one rank, it does nothing.
class Seams {
 public:
  Seams() = default;
  /// `solution` holds each cell's root within this block. Uses `work[1]`.
  Seams(const Space& space, const System& system);

  /// Replaces the value at each such region's root by the sum over all its parts.
  void all_reduce(double* values) const;

 private:
  Space space_;
  Communicator comm_;
  std::vector<std::size_t> wholes_;  ///< for each root, the number of the region that it is part of
  std::size_t whole_count_ = 0;
  Buffer roots_, picked_;
};

}  // namespace tessella::detail
