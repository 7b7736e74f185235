#pragma once

#include "tessella/core/detail/exec/space.hpp"
#include "tessella/distributed/detail/messages/communicator.hpp"

namespace tessella::detail {

/// This rank's part of the free memory of its node or GPU, in bytes. Collective.
std::size_t memory_per_rank(const Space& space, const Communicator& comm);

}  // namespace tessella::detail
