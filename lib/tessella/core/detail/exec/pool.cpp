#include "tessella/core/detail/exec/pool.hpp"

#include <algorithm>

namespace tessella::detail {

AllocationPtr Pool::acquire(std::size_t bytes) {
  const auto idle = [](const AllocationPtr& allocation) { return allocation.use_count() == 1; };
  for (const AllocationPtr& allocation : allocations_) {
    if (!idle(allocation) || allocation->bytes != bytes) continue;
    allocation->last_use = clock_++;
    return allocation;
  }
  std::erase_if(allocations_, [&](const AllocationPtr& allocation) {
    return idle(allocation) && (keep_since_ < 0 || allocation->last_use < keep_since_);
  });
  allocations_.push_back(
      std::make_shared<Allocation>(Allocation{space_.allocate("tessella::field", bytes), bytes, clock_++}));
  peak_ = std::max(peak_, held_bytes());
  return allocations_.back();
}

void Pool::begin_pass() {
  keep_since_ = pass_began_ < 0 ? clock_ : pass_began_;
  pass_began_ = clock_;
}

std::size_t Pool::held_bytes() const {
  std::size_t held = 0;
  for (const AllocationPtr& allocation : allocations_) held += allocation->bytes;
  return held;
}

}  // namespace tessella::detail
