#pragma once

#include <atomic>
#include <exception>

namespace tessella {

/// What a call throws when it is given up. It is no Error, so a run does not take it for a failed step.
class Cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "the call was cancelled"; }
};

/// While it lasts, another thread or a signal handler can set `flag` to have this thread's call throw Cancelled, once.
/// The host's tiled kernels look at it between tiles, and a problem between steps and a solver's iterations. What the
/// call was writing is then unspecified. It is not for runs on many ranks.
class CancellationScope {
 public:
  explicit CancellationScope(const std::atomic<bool>* flag);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

  /// For other threads that work for this one. Null outside any scope.
  static const std::atomic<bool>* flag();
  /// A long step of the host program may call this too.
  static void throw_if_cancelled();

 private:
  const std::atomic<bool>* outer_;
};

}  // namespace tessella
