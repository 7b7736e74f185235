#include "tessella/core/detail/gpu/device.hpp"

#include <chrono>
#include <deque>
#include <limits>
#include <utility>

#include "tessella/core/detail/array/views.hpp"
#include "tessella/core/detail/exec/machine.hpp"

namespace tessella::detail {

std::vector<std::string> built_spaces() {
  std::vector<std::string> names;
  for (const Space::Kind kind : {Space::Kind::device, Space::Kind::host, Space::Kind::serial}) {
    const std::string name = Space::for_planning(kind).name();
    if (Space::built(kind) && (names.empty() || names.back() != name)) names.push_back(name);
  }
  return names;
}

std::vector<DeviceFacts> devices() {
  std::vector<DeviceFacts> found;
#ifdef KOKKOS_ENABLE_CUDA
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) return found;
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp facts{};
    cudaGetDeviceProperties(&facts, device);
    found.push_back({facts.name, facts.major * 10 + facts.minor, facts.totalGlobalMem});
  }
#elif defined(KOKKOS_ENABLE_HIP)
  int count = 0;
  if (hipGetDeviceCount(&count) == hipSuccess) found.resize(count, {DeviceExec::name()});
#else
  if (has_device) found.push_back({DeviceExec::name()});
#endif
  return found;
}

DeviceFacts hardware_of(const Space& space) {
  if (!space.on_device()) return {processor_name()};
#ifdef KOKKOS_ENABLE_CUDA
  const cudaDeviceProp& facts = device_of(space).cuda_device_prop();
  return {facts.name, facts.major * 10 + facts.minor, facts.totalGlobalMem,
          facts.pciDomainID << 13 | facts.pciBusID << 5 | facts.pciDeviceID};
#elif defined(KOKKOS_ENABLE_HIP)
  return {DeviceExec::name(), 0, 0, device_of(space).hip_device()};
#else
  return {DeviceExec::name()};
#endif
}

void select_device([[maybe_unused]] const Space& space) {
#ifdef KOKKOS_ENABLE_CUDA
  if (space.on_device() && space.can_run()) cudaSetDevice(device_of(space).cuda_device());
#endif
}

bool device_memory_suits_mpi() {
#if defined(KOKKOS_ENABLE_CUDA) && !defined(KOKKOS_ENABLE_IMPL_CUDA_MALLOC_ASYNC)
  return true;
#else
  return false;
#endif
}

int cuda_release() {
#ifdef KOKKOS_ENABLE_CUDA
  return CUDART_VERSION / 1000;
#else
  return 0;
#endif
}

std::size_t available_memory(const Space& space) {
  if (!space.on_device()) return available_host_memory();
  std::size_t free = std::numeric_limits<std::size_t>::max();
#ifdef KOKKOS_ENABLE_CUDA
  std::size_t total = 0;
  if (space.can_run()) {
    select_device(space);
    cudaMemGetInfo(&free, &total);
  } else if (const auto all = devices(); !all.empty()) {
    free = all[0].memory;
  }
#endif
  return free;
}

struct Stopwatch::State {
  Space space;
  int account = nobody;
  std::vector<double> seconds{};
  std::chrono::steady_clock::time_point since{};

  void add(int to, double time) {
    if (to == nobody) return;
    if (static_cast<std::size_t>(to) >= seconds.size()) seconds.resize(to + 1);
    seconds[to] += time;
  }

  void read_clock() {
    if (space.on_device()) space.fence();
    const auto now = std::chrono::steady_clock::now();
    add(account, std::chrono::duration<double>(now - std::exchange(since, now)).count());
  }

#ifdef KOKKOS_ENABLE_CUDA
  /// Events in the stream, each with the account of the work before it.
  std::deque<std::pair<cudaEvent_t, int>> marks{};
  std::vector<cudaEvent_t> spare{};

  void settle(std::size_t keep) {
    for (; marks.size() > keep; marks.pop_front()) {
      float milliseconds = 0;
      cudaEventSynchronize(marks[1].first);
      cudaEventElapsedTime(&milliseconds, marks[0].first, marks[1].first);
      add(marks[1].second, milliseconds * 1e-3);
      spare.push_back(marks[0].first);
    }
  }

  void mark() {
    if (!space.on_device()) return read_clock();
    select_device(space);
    settle(1024);  // events this old are done, or else the stream is full anyway
    if (spare.empty()) cudaEventCreate(&spare.emplace_back());
    marks.emplace_back(spare.back(), account);
    spare.pop_back();
    cudaEventRecord(marks.back().first, device_of(space).cuda_stream());
  }

  ~State() {
    for (const auto& [event, unused] : marks) spare.push_back(event);
    for (cudaEvent_t event : spare) cudaEventDestroy(event);
  }
#else
  void settle(std::size_t /*keep*/) {}
  void mark() { read_clock(); }
#endif
};

Stopwatch::Stopwatch(Space space) : state_(new State{std::move(space)}) {}
Stopwatch::~Stopwatch() = default;

void Stopwatch::charge(int account) {
  if (account == state_->account || !state_->space.can_run()) return;
  state_->mark();
  state_->account = account;
}

const std::vector<double>& Stopwatch::seconds() {
  charge(nobody);
  state_->settle(1);
  return state_->seconds;
}

}  // namespace tessella::detail
