#pragma once

#include <optional>

#include "tessella/core/any_array.hpp"
#include "tessella/distributed/block.hpp"
#include "tessella/distributed/detail/communicator.hpp"

namespace tessella::detail {

/// An array of a host program, of which each rank holds a block.
struct HostBlocks {
  /// Collective. Throws on every rank unless the blocks tile the array. Ranks that cannot talk take that for granted.
  HostBlocks(const Communicator& comm, const AnyArray& given, const Block& block);

  AnyArray view;  ///< without its ghosts, and with the whole array's indices
  Index3 shape{};
  std::vector<Box3> boxes;       ///< each rank's, if they talk
  bool is_stacked;               ///< whether the host left their places unsaid
  std::optional<Layout> layout;  ///< of the first rank whose block tells
};

}  // namespace tessella::detail
