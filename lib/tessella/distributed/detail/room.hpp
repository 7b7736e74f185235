#pragma once

#include "tessella/core/detail/space.hpp"
#include "tessella/distributed/detail/team.hpp"

namespace tessella::detail {

/// This rank's part of the free memory of its node or GPU, in bytes. Collective.
std::size_t room_on(const Space& space, const Team& team);

}  // namespace tessella::detail
