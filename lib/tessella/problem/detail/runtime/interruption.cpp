#include "tessella/problem/detail/runtime/interruption.hpp"

#include "tessella/core/cancellation.hpp"
#include "tessella/distributed/detail/messages/poll.hpp"
#include "tessella/problem/detail/checkpoint/writer.hpp"

namespace tessella::detail {

std::function<bool()> interruption_of(const Context& context, State& state) {
  // A shorter step ends first, so that a restart gives the same digits as an unbroken run.
  constexpr std::chrono::seconds least_time{1};
  using WallClock = std::chrono::steady_clock;
  const std::atomic<bool>* stop = context.options.stop;
  const bool can_stop =
      stop != nullptr && checkpoint_after(*context.model.all_steps[state.position], context.model, state) != nullptr;
  return [&context, &state, stop, can_stop, poll = Poll(), earliest = WallClock::now() + least_time]() mutable {
    CancellationScope::throw_if_cancelled();
    if (!can_stop) return false;
    const bool asked = stop->load(std::memory_order_relaxed) && WallClock::now() >= earliest;
    return state.is_step_unfinished = poll.any(context.comm(), asked);
  };
}

}  // namespace tessella::detail
