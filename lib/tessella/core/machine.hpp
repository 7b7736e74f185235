#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tessella/core/detail/exec/space.hpp"

// Facts about this build and this machine. They need no Kokkos header and, but for `host_threads`, no initialised
// Kokkos.
namespace tessella::machine {

/// Whether this build has a GPU back end.
inline constexpr bool has_device = detail::has_device;

/// "4.7.1"
std::string kokkos_version();
/// A --kokkos-* flag as that version spells it.
std::string kokkos_flag(const std::string& flag);
/// Kokkos's names for the execution spaces of this build, the default first.
std::vector<std::string> spaces();

struct Device {
  std::string name;
  std::size_t memory = 0;  ///< in bytes; 0 if the back end does not tell
};

/// The GPUs that this build can use.
std::vector<Device> devices();

/// The processor's model name.
std::string processor();
/// The instruction set that the vector loops use on it, such as "AVX2".
std::string vector_instructions();
/// The threads that the host space would have, by OMP_NUM_THREADS or else the cores that this process may use.
int expected_threads();
/// The threads that it has, once Kokkos is initialised.
int host_threads();
/// The processor time that this process's control groups allow, in cores; infinity without a limit.
double core_quota();
/// The bytes of host memory that the machine, this process's control groups and its limits leave free.
std::size_t available_memory();

/// Where tuned tiles and generated kernels are kept: $TESSELLA_CACHE_DIR, else $XDG_CACHE_HOME/tessella, else
/// ~/.cache/tessella. Empty if HOME is not set either.
std::string cache_folder();

/// "1.5 GiB"
std::string bytes_text(std::size_t bytes);

}  // namespace tessella::machine
