#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

#include "tessella/core/box.hpp"
#include "tessella/distributed/detail/messages/communicator.hpp"

namespace tessella::detail {

/// Asks the ranks whether a flag is set on any, at a place that they pass again and again. They agree on how many
/// calls to skip until they ask next, so that this is about four times a second.
class Poll {
 public:
  bool any(const Communicator& comm, bool flag) {
    if (comm.alone()) return flag;
    if (++calls_ < interval_) return false;
    const Clock::time_point now = Clock::now();
    double sums[2] = {flag ? 1.0 : 0.0, std::chrono::duration<double>(now - std::exchange(last_, now)).count()};
    comm.all_reduce(sums);
    const double fitting = seconds_between / (sums[1] / comm.size()) * static_cast<double>(std::exchange(calls_, 0));
    interval_ =
        static_cast<Index>(std::clamp(fitting, 1.0, static_cast<double>(lesser(2 * interval_, longest_interval))));
    return sums[0] > 0;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr double seconds_between = 0.25;
  static constexpr Index longest_interval = 256;

  Index calls_ = 0;
  Index interval_ = 1;
  Clock::time_point last_ = Clock::now();
};

}  // namespace tessella::detail
