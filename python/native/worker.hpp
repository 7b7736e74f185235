#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace tessella::python {

/// A thread that does others' jobs, one at a time.
class Worker {
 public:
  using Job = std::function<void()>;

  Worker();

  /// Waits for its turn and for the job, and throws what that throws. Meanwhile it calls `poll` many times a second.
  /// If that throws, the job is cancelled, and the exception goes on once the job has ended.
  void run(const Job& job, const Job& poll);
  /// Cancels the running job and all that wait, and does this last one.
  void close(const Job& last);

  /// Whether some thread is having its turn.
  bool is_busy() const { return busy_; }

 private:
  void serve();
  void hand_over(const Job& job, const Job& poll);
  /// Returns false if some milliseconds have passed first.
  bool await_end();
  void post(const Job* job);

  std::timed_mutex turn_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<const Job*> job_ = nullptr;  ///< until it has ended
  std::atomic<bool> busy_ = false, cancelled_ = false, closing_ = false;
  bool is_last_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace tessella::python
