#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

#include "tessella/core/detail/exec/space.hpp"

namespace tessella::detail {

/// The median time of fenced runs, after one to warm up. It takes at least three, and more until `budget` seconds are
/// spent.
template <class Work>
double median_seconds(const Space& space, const Work& work, double budget = 0.5) {
  work();
  space.fence();
  std::vector<double> times;
  for (double spent = 0; times.size() < 3 || (spent < budget && times.size() < 201); spent += times.back()) {
    const auto start = std::chrono::steady_clock::now();
    work();
    space.fence();
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

}  // namespace tessella::detail
