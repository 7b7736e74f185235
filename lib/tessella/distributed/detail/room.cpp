#include "tessella/distributed/detail/room.hpp"

#include <algorithm>

#include "tessella/core/detail/device.hpp"

namespace tessella::detail {

std::size_t room_on(const Space& space, const Team& team) {
  struct Memory {
    Index node, device;
  };
  const Memory own{team.node(), space.on_device() && space.can_run() ? hardware_of(space).address : 0};
  team.meet();
  // Between two meetings, so that no rank is still allocating, or has begun to take its part.
  const std::size_t free = available_memory(space);
  const std::vector<Memory> all = team.joined(std::vector{own});
  return free / std::count_if(all.begin(), all.end(), [&](const Memory& other) {
           return other.node == own.node && other.device == own.device;
         });
}

}  // namespace tessella::detail
