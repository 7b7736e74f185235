#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "tessella/problem/run.hpp"

// All that the module asks of Kokkos and Cuda themselves. Only `has_cuda` and `bits_in` may be called outside
// `with_kokkos`.
namespace tessella::python {

enum class Where : std::uint8_t { one_thread, host, gpu };

StepFunction function_on(Where where, const Problem& problem);
Report run_on(Where where, const Problem& problem, const RunOptions& options);

bool has_cuda();
/// The number of the GPU that Kokkos uses, or -1.
int started_gpu();
/// In a forked process, on the thread that takes the place of the one which started Kokkos.
void restart_host_threads(int count);

/// All bits that some byte has set.
inline unsigned bits_in(std::span<const std::uint8_t> bytes) {
  return std::accumulate(bytes.begin(), bytes.end(), std::uint8_t{}, std::bit_or<std::uint8_t>());
}
/// The same on the host's threads.
unsigned bits_in_parallel(std::span<const std::uint8_t> bytes);

void wait_for_gpu();
/// Copies a GPU's memory to the host, and waits for it.
void download(void* to, const void* from, std::size_t bytes);

/// Values of cudaStream_t.
using Streams = std::vector<std::uintptr_t>;

/// The work that tessella queues while this lasts comes after all that the streams hold, and before what they get
/// later. It has a stream of its own, since the caller may destroy theirs while a plan still refers to it.
class StreamOrder {
 public:
  explicit StreamOrder(const Streams& streams);
  StreamOrder(const StreamOrder&) = delete;
  StreamOrder& operator=(const StreamOrder&) = delete;
  ~StreamOrder();  // NOLINT(performance-trivially-destructible): with Cuda it is not

 private:
  [[maybe_unused]] const Streams& streams_;
};

}  // namespace tessella::python
