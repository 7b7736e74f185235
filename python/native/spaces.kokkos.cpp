#include "spaces.hpp"

#include <Kokkos_Core.hpp>

#include "tessella/problem/problem.hpp"

namespace tessella::python {
namespace {

#ifdef KOKKOS_ENABLE_SERIAL
using OneThread = Kokkos::Serial;
#else
using OneThread = Kokkos::DefaultHostExecutionSpace;
#endif

template <class Call>
auto on_instance(Where where, const Call& call) {
  if (where == Where::gpu) return call(Kokkos::DefaultExecutionSpace());
  if (where == Where::host) return call(Kokkos::DefaultHostExecutionSpace());
  return call(OneThread());
}

}  // namespace

StepFunction function_on(Where where, const Problem& problem) {
  return on_instance(where, [&](const auto& exec) { return problem.function(exec); });
}

Report run_on(Where where, const Problem& problem, const RunOptions& options) {
  return on_instance(where, [&](const auto& exec) { return problem.run(exec, options); });
}

void restart_host_threads([[maybe_unused]] int count) {
#if defined(KOKKOS_ENABLE_OPENMP) && KOKKOS_VERSION < 30700
  Kokkos::OpenMP::impl_initialize(count);  // its state belongs to a thread
#endif
}

unsigned bits_in_parallel(std::span<const std::uint8_t> bytes) {
  static constexpr std::size_t block = 1 << 16;
  const Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace> blocks(0, (bytes.size() + block - 1) / block);
  const auto add_block = [bytes](std::size_t number, unsigned& found) {
    const auto rest = bytes.subspan(number * block);
    found |= bits_in(rest.first(std::min(block, rest.size())));
  };
  unsigned bits = 0;
  Kokkos::parallel_reduce("tessella::python::bits", blocks, add_block, Kokkos::BOr<unsigned>(bits));
  return bits;
}

void wait_for_gpu() { Kokkos::DefaultExecutionSpace().fence(); }

void download(void* to, const void* from, std::size_t bytes) {
  using Unmanaged = Kokkos::MemoryTraits<Kokkos::Unmanaged>;
  using Memory = Kokkos::DefaultExecutionSpace::memory_space;
  Kokkos::deep_copy(Kokkos::View<char*, Kokkos::HostSpace, Unmanaged>(static_cast<char*>(to), bytes),
                    Kokkos::View<const char*, Memory, Unmanaged>(static_cast<const char*>(from), bytes));
}

#ifdef KOKKOS_ENABLE_CUDA
namespace {

void require_success(cudaError_t status) {
  if (status != cudaSuccess) throw Error(std::string("Cuda: ") + cudaGetErrorString(status));
}

cudaStream_t own_stream() {
  static const cudaStream_t stream = Kokkos::Cuda().cuda_stream();
  return stream;
}

/// The legacy default stream is ordered with every blocking one.
bool needs_event(cudaStream_t theirs) {
  static const bool own_is_blocking = [] {
    unsigned flags = 0;
    return cudaStreamGetFlags(own_stream(), &flags) == cudaSuccess && flags == cudaStreamDefault;
  }();
  return !own_is_blocking || (theirs != nullptr && theirs != cudaStreamLegacy);
}

cudaError_t order(cudaStream_t first, cudaStream_t then) {
  static const cudaEvent_t event = [] {
    cudaEvent_t made = nullptr;
    cudaEventCreateWithFlags(&made, cudaEventDisableTiming);
    return made;
  }();
  // That handle means another stream on this thread than on the caller's.
  if (first == cudaStreamPerThread || then == cudaStreamPerThread) return cudaDeviceSynchronize();
  const cudaError_t recorded = cudaEventRecord(event, first);
  return recorded != cudaSuccess ? recorded : cudaStreamWaitEvent(then, event, 0);
}

}  // namespace

bool has_cuda() { return true; }
int started_gpu() { return Kokkos::Cuda().cuda_device(); }

StreamOrder::StreamOrder(const Streams& streams) : streams_(streams) {
  for (const std::uintptr_t handle : streams_) {
    const auto theirs = reinterpret_cast<cudaStream_t>(handle);
    if (needs_event(theirs)) require_success(order(theirs, own_stream()));
  }
}

StreamOrder::~StreamOrder() {
  for (const std::uintptr_t handle : streams_) {
    const auto theirs = reinterpret_cast<cudaStream_t>(handle);
    if (needs_event(theirs) && order(own_stream(), theirs) != cudaSuccess) cudaStreamSynchronize(own_stream());
  }
}
#else
bool has_cuda() { return false; }
int started_gpu() { return -1; }
StreamOrder::StreamOrder(const Streams& streams) : streams_(streams) {}
StreamOrder::~StreamOrder() = default;
#endif

}  // namespace tessella::python
