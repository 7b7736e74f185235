#include "tessella/core/machine.hpp"

#include "tessella/core/detail/exec/bridges.hpp"

namespace tessella::machine {

std::string kokkos_version() { return detail::kokkos_version(); }

std::string kokkos_flag(const std::string& flag) { return detail::kokkos_flag(flag); }

}  // namespace tessella::machine
