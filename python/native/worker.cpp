#include "worker.hpp"

#include <pthread.h>

#include <chrono>
#include <csignal>
#include <utility>

#include "tessella/core/cancellation.hpp"

namespace tessella::python {
namespace {

using namespace std::chrono_literals;

constexpr auto poll_interval = 20ms;

/// Waking a thread takes longer than a call on a small array, so each side looks for a while before it sleeps.
template <class Condition>
bool comes_soon(const Condition& holds) {
  const auto end = std::chrono::steady_clock::now() + 100us;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::yield();
  }
  return true;
}

/// Python's handlers would interrupt the system calls of this thread and of those that it starts.
void leave_signals_to_others() {
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
}

}  // namespace

Worker::Worker() : thread_([this] { serve(); }) {}

void Worker::serve() {
  leave_signals_to_others();
  const auto has_job = [&] { return job_ != nullptr; };
  for (bool goes_on = true; goes_on;) {
    if (!comes_soon(has_job)) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, has_job);
    }
    goes_on = !is_last_;
    try {
      const CancellationScope scope(goes_on ? &cancelled_ : nullptr);
      (*job_)();
    } catch (...) {
      failure_ = std::current_exception();
    }
    post(nullptr);
  }
}

void Worker::post(const Job* job) {
  {
    const std::lock_guard lock(mutex_);
    job_ = job;
  }
  changed_.notify_all();
}

bool Worker::await_end() {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, poll_interval, [&] { return job_ == nullptr; });
}

void Worker::hand_over(const Job& job, const Job& poll) {
  post(&job);
  if (comes_soon([&] { return job_ == nullptr; })) return;
  try {
    while (!await_end()) poll();
  } catch (...) {
    cancelled_ = true;
    while (!await_end()) continue;
    failure_ = std::current_exception();
  }
}

void Worker::run(const Job& job, const Job& poll) {
  while (!turn_.try_lock_for(poll_interval)) poll();
  const std::lock_guard turn(turn_, std::adopt_lock);
  cancelled_ = false;
  if (closing_) throw Cancelled();
  busy_ = true;
  hand_over(job, poll);
  busy_ = false;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Worker::close(const Job& last) {
  closing_ = true;
  cancelled_ = true;
  const std::lock_guard turn(turn_);
  is_last_ = true;
  post(&last);
  thread_.join();
}

}  // namespace tessella::python
