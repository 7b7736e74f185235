#pragma once

#include <functional>
#include <memory>

// One thread of the module's own starts Kokkos, makes every call that launches work, and ends it. Kokkos 3 serves only
// the thread that started it, and all versions would give each calling thread an OpenMP pool of its own.
namespace tessella::python {

/// For a call without arrays on a GPU.
inline constexpr int no_gpu = -1;

/// Prepares for `fork` and for the interpreter's end.
void install_runtime();

/// Runs the job on that thread, after Kokkos has started, and waits without the GIL. Ctrl-C cancels it. `gpu` is the
/// number of the one that holds the job's arrays.
void with_kokkos(int gpu, const std::function<void()>& job);

/// Has the next job destroy it, on that thread and once the GPU is idle. Needs the GIL.
void discard(std::shared_ptr<void> plan);

/// False once Kokkos has ended, and in a forked process that cannot use it.
bool kokkos_is_usable();

/// For cells in Kokkos's memory, which Python may drop at any time. It is left alone once Kokkos is unusable.
template <class T>
std::shared_ptr<T> held_while_usable(T value) {
  return {new T(std::move(value)), [](const T* held) {
            if (kokkos_is_usable()) delete held;
          }};
}

}  // namespace tessella::python
