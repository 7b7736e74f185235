#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "tessella/problem/run.hpp"

namespace tessella::app {

/// Shows how far a run is on standard error: as a bar on a terminal, and as an occasional line in a log. It has a
/// thread of its own, so that it goes on during a long step.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  void note(const Progress& progress);
  /// Prints a line without tearing the bar.
  void tell(const std::string& line);

 private:
  using Clock = std::chrono::steady_clock;

  void show();
  void erase();

  const bool on_terminal_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool ended_ = false;
  bool drawn_ = false;
  Progress first_{}, latest_{};  ///< of the current step
  Clock::time_point step_began_ = Clock::now();
  std::thread thread_;
};

}  // namespace tessella::app
