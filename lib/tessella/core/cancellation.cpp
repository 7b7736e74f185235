#include "tessella/core/cancellation.hpp"

#include <utility>

namespace tessella {
namespace {

thread_local const std::atomic<bool>* watched = nullptr;

}  // namespace

CancellationScope::CancellationScope(const std::atomic<bool>* flag) : outer_(std::exchange(watched, flag)) {}
CancellationScope::~CancellationScope() { watched = outer_; }

const std::atomic<bool>* CancellationScope::flag() { return watched; }

void CancellationScope::throw_if_cancelled() {
  if (watched == nullptr || !watched->load(std::memory_order_relaxed)) return;
  watched = nullptr;  // what cleans up on the way out must run to its end
  throw Cancelled();
}

}  // namespace tessella
