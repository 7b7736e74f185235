#pragma once

#include <string>
#include <vector>

// The library is a guest, so the programs in front of it start and end Kokkos: the driver and the Python module.
namespace tessella::app {

/// Whether this build is for a GPU, and the machine has none that works.
bool lacks_gpu();

/// Takes --kokkos-* flags. If the build lacks its GPU, only the host's spaces start.
void start_kokkos(const std::vector<std::string>& flags);
void end_kokkos();

}  // namespace tessella::app
