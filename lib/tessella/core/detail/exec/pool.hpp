#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tessella/core/detail/exec/space.hpp"

namespace tessella::detail {

struct Allocation {
  Buffer memory;  ///< null in a space that only plans
  std::size_t bytes = 0;
  Index last_use = 0;
};
using AllocationPtr = std::shared_ptr<Allocation>;

/// The memory of a run. An allocation that nobody else holds is handed out again, so a loop swaps buffers and does not
/// allocate. In a space that only plans, the same steps give the run's peak.
class Pool {
 public:
  explicit Pool(Space space) : space_(std::move(space)) {}

  AllocationPtr acquire(std::size_t bytes);

  /// Around the passes of the outermost repeat. What the last pass used is kept when another size is needed.
  void begin_pass();
  void end_loop() { pass_began_ = keep_since_ = -1; }

  /// Counts, in the peak, so much memory that is held elsewhere just now.
  void count_beside(std::size_t bytes) { peak_ = greater(peak_, held_bytes() + bytes); }

  std::size_t held_bytes() const;
  std::size_t peak_bytes() const { return peak_; }

 private:
  Space space_;
  std::vector<AllocationPtr> allocations_;
  Index clock_ = 0;
  Index pass_began_ = -1, keep_since_ = -1;
  std::size_t peak_ = 0;
};

}  // namespace tessella::detail
