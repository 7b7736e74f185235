#include "tessella/core/detail/exec/profiling.hpp"

#include <Kokkos_Core.hpp>
#include <string>

namespace tessella::detail {

ProfilingRegion::ProfilingRegion(std::string_view name) : is_open_(Kokkos::Tools::profileLibraryLoaded()) {
  if (is_open_) Kokkos::Tools::pushRegion(std::string(name));
}

ProfilingRegion::~ProfilingRegion() {
  if (is_open_) Kokkos::Tools::popRegion();
}

}  // namespace tessella::detail
