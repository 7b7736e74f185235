#pragma once

#include <optional>

#include "tessella/core/any_array.hpp"
#include "tessella/distributed/block.hpp"
#include "tessella/distributed/detail/messages/communicator.hpp"

namespace tessella::detail {

/// An array of a host program, of which each rank holds a block.
struct HostBlocks {
  /// Collective. If the ranks are to hold all of the array, it throws on every rank unless their blocks tile it.
  HostBlocks(const Communicator& comm, const AnyArray& given, const Block& block, bool must_tile);

  AnyArray view;  ///< without its ghosts, and with the whole array's indices
  Index3 shape{};
  std::vector<Box3> boxes;       ///< each rank's, if they talk
  bool is_stacked;               ///< whether the host left their places unsaid
  std::optional<Layout> layout;  ///< of the first rank whose block tells
};

}  // namespace tessella::detail
