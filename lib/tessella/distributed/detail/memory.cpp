#include "tessella/distributed/detail/memory.hpp"

#include <algorithm>

#include "tessella/core/detail/gpu/device.hpp"

namespace tessella::detail {

std::size_t memory_per_rank(const Space& space, const Communicator& comm) {
  struct Memory {
    Index node, device;
  };
  const Memory own{comm.node(), space.on_device() && space.can_run() ? hardware_of(space).address : 0};
  comm.barrier();
  // Between two barriers, so that no rank is still allocating, or has begun to take its part.
  const std::size_t free = available_memory(space);
  const std::vector<Memory> all = comm.all_gather(std::vector{own});
  return free / std::count_if(all.begin(), all.end(), [&](const Memory& other) {
           return other.node == own.node && other.device == own.device;
         });
}

}  // namespace tessella::detail
