#include "tessella/problem/detail/runtime/pool.hpp"

#include <algorithm>

namespace tessella::detail {

BlockPtr Pool::acquire(std::size_t bytes) {
  const auto idle = [](const BlockPtr& block) { return block.use_count() == 1; };
  for (const BlockPtr& block : blocks_) {
    if (!idle(block) || block->bytes != bytes) continue;
    block->last_use = clock_++;
    return block;
  }
  std::erase_if(blocks_, [&](const BlockPtr& block) {
    return idle(block) && (keep_since_ < 0 || block->last_use < keep_since_);
  });
  blocks_.push_back(std::make_shared<Block>(Block{space_.allocate("tessella::field", bytes), bytes, clock_++}));
  peak_ = std::max(peak_, held_bytes());
  return blocks_.back();
}

void Pool::begin_pass() {
  keep_since_ = pass_began_ < 0 ? clock_ : pass_began_;
  pass_began_ = clock_;
}

std::size_t Pool::held_bytes() const {
  std::size_t held = 0;
  for (const BlockPtr& block : blocks_) held += block->bytes;
  return held;
}

}  // namespace tessella::detail
