#include "runtime.hpp"

#include <nanobind/nanobind.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "kokkos_lifetime.hpp"
#include "spaces.hpp"
#include "tessella/core/machine.hpp"
#include "worker.hpp"

namespace nb = nanobind;

namespace tessella::python {
namespace {

/// Never destroyed, since a daemon thread may still wait for it, and a forked process has lost its thread.
Worker* worker = nullptr;
/// Why no call can be made, or null.
std::atomic<const char*> obstacle = nullptr;

/// Guarded by the GIL, and never destroyed, since Kokkos may have ended by then.
auto& discarded = *new std::vector<std::shared_ptr<void>>;

// Only the worker changes these.
bool has_started = false;
pid_t threads_process = 0;  ///< the one in which Kokkos's threads run
int host_threads = 1;
int own_gpu = no_gpu;

std::vector<std::string> kokkos_flags(int gpu) {
  std::vector<std::string> flags{"--kokkos-disable-warnings"};
  const bool chosen = std::getenv("OMP_NUM_THREADS") != nullptr || std::getenv("KOKKOS_NUM_THREADS") != nullptr;
  if (const double quota = machine::core_quota(); !chosen && quota < machine::expected_threads())
    flags.push_back("--kokkos-num-threads=" + std::to_string(std::max(1, static_cast<int>(quota))));
  if (gpu != no_gpu) flags.push_back("--kokkos-device-id=" + std::to_string(gpu));
  return flags;
}

void start(int gpu) {
  if (!has_started) {
    app::start_kokkos(kokkos_flags(gpu));
    has_started = true;
    host_threads = machine::host_threads();
    own_gpu = app::lacks_gpu() ? no_gpu : started_gpu();
  } else {
    restart_host_threads(host_threads);
  }
  threads_process = getpid();
}

void destroy(std::vector<std::shared_ptr<void>>& plans) {
  if (!plans.empty() && own_gpu != no_gpu) wait_for_gpu();
  plans.clear();
}

void require_own(int gpu) {
  if (gpu == no_gpu || gpu == own_gpu) return;
  throw InputError("this array is on GPU " + std::to_string(gpu) + ", but tessella has started on GPU " +
                   std::to_string(own_gpu) + ", and a process uses one; choose it with CUDA_VISIBLE_DEVICES");
}

void in_forked_process() {
  if (worker != nullptr && worker->is_busy()) {
    obstacle =
        "this process was forked during another thread's call of tessella; start it with 'spawn' or 'forkserver'";
  } else if (own_gpu != no_gpu) {
    obstacle = "this process was forked after tessella had started Cuda; start it with 'spawn' or 'forkserver'";
  }
  worker = nullptr;
}

/// A forked process cannot end its parent's Kokkos, whose static destructors would complain of that.
void skip_destructors(int status, void* /*unused*/) {
  std::fflush(nullptr);
  _exit(status);
}

void at_exit() {
  obstacle = "tessella has ended with the interpreter";
  if (worker == nullptr && has_started) on_exit(skip_destructors, nullptr);
  if (worker == nullptr) return;
  worker->close([] {
    if (threads_process != getpid()) return;
    destroy(discarded);
    app::end_kokkos();
  });
}

/// Python ends a daemon thread that asks for the GIL after the interpreter has ended. Unwinding through C++ would
/// abort the process, so the thread stays here instead.
void take_gil(PyThreadState* state) {
  struct Stay {
    bool is_ending = true;
    ~Stay() {
      while (is_ending) pause();
    }
  } stay;
  PyEval_RestoreThread(state);
  stay.is_ending = false;
}

/// Only the main thread handles signals.
void handle_signals() {
  if (gettid() != getpid()) return;
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace

void install_runtime() {
  pthread_atfork(nullptr, nullptr, in_forked_process);
  Py_AtExit(at_exit);
}

void discard(std::shared_ptr<void> plan) { discarded.push_back(std::move(plan)); }

bool kokkos_is_usable() { return obstacle == nullptr; }

void with_kokkos(int gpu, const std::function<void()>& job) {
  thread_local bool is_waiting = false;
  if (obstacle != nullptr) throw Error(obstacle);
  if (is_waiting) throw Error("a signal handler cannot call tessella while its thread waits for another call");
  if (gpu != no_gpu && !has_cuda())
    throw InputError(
        "this array is on a GPU, but tessella was built with a Kokkos that has no Cuda; install it with "
        "one that has, or move the array to the host");
  if (worker == nullptr) worker = new Worker;
  auto unwanted = std::exchange(discarded, {});
  const auto started_job = [&] {
    if (threads_process != getpid()) start(gpu);
    destroy(unwanted);
    require_own(gpu);
    job();
  };
  std::exception_ptr failure;
  PyThreadState* state = PyEval_SaveThread();
  is_waiting = true;
  try {
    worker->run(std::cref(started_job), handle_signals);
  } catch (...) {
    failure = std::current_exception();
  }
  is_waiting = false;
  take_gil(state);
  std::ranges::move(unwanted, std::back_inserter(discarded));  // if the job was given up before its turn
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tessella::python
