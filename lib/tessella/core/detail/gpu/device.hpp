#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tessella/core/detail/exec/space.hpp"

// What only a GPU's own run-time library can tell or do.
namespace tessella::detail {

struct DeviceFacts {
  std::string name;
  int architecture = 0;  ///< 90 for compute capability 9.0
  std::size_t memory = 0;
  int address = 0;  ///< on the bus, which is the same whichever devices a process sees
};

/// Kokkos's names for the spaces of this build, the default first.
std::vector<std::string> built_spaces();

/// The machine's GPUs that this build can use. Needs no initialised Kokkos.
std::vector<DeviceFacts> devices();
/// The processor or GPU behind a space that can run.
DeviceFacts hardware_of(const Space& space);
std::size_t available_memory(const Space& space);

/// Makes the space's GPU this thread's current one, for calls that go past Kokkos. A process may use several.
void select_device(const Space& space);
/// Whether MPI may be given the memory that Kokkos allocates on a GPU. That of cudaMallocAsync can crash it.
bool device_memory_suits_mpi();

/// The major version of the Cuda toolkit that compiled the library, or 0.
int cuda_release();

/// Charges a space's time to accounts, without waiting for a Cuda device.
class Stopwatch {
 public:
  static constexpr int nobody = -1;

  explicit Stopwatch(Space space);
  ~Stopwatch();

  /// Work queued from now on is charged to `account`.
  void charge(int account);
  /// Stops, and waits for the work. Accounts that were never charged may be missing from the end.
  const std::vector<double>& seconds();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tessella::detail
