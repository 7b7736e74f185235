#pragma once

#include <Kokkos_Core.hpp>
#include <string>
#include <type_traits>

// Everything that differs between Kokkos 3.4 and 5.
namespace tessella::detail {

using HostExec = Kokkos::DefaultHostExecutionSpace;
using DeviceExec = Kokkos::DefaultExecutionSpace;
#ifdef KOKKOS_ENABLE_SERIAL
using SerialExec = Kokkos::Serial;
inline constexpr bool has_serial = true;
#else
using SerialExec = HostExec;
inline constexpr bool has_serial = false;
#endif

#if KOKKOS_VERSION >= 40000
using PinnedMemory = Kokkos::SharedHostPinnedSpace;
#elif defined(KOKKOS_ENABLE_CUDA)
using PinnedMemory = Kokkos::CudaHostPinnedSpace;
#else
using PinnedMemory = Kokkos::HostSpace;
#endif

template <class Exec>
inline constexpr bool runs_on_host = Kokkos::SpaceAccessibility<Exec, Kokkos::HostSpace>::accessible;
template <class T>
inline constexpr bool is_view = Kokkos::is_view<std::remove_cv_t<T>>::value;
template <class T>
inline constexpr bool is_execution_space = Kokkos::is_execution_space<T>::value;
template <class View>
inline constexpr int rank_of = static_cast<int>(View::traits::rank);

template <class Exec>
void fence(const Exec& exec) {
#if KOKKOS_VERSION >= 30600
  exec.fence("tessella::fence");
#else
  exec.fence();
#endif
}

/// Calls `call(exec)`, or `call()` between fences where Kokkos Kernels takes no instance.
template <class Exec, class Call>
auto on_instance(const Exec& exec, const Call& call) {
#if KOKKOS_VERSION >= 40200
  return call(exec);
#else
  fence(exec);
  const auto result = call();
  fence(Exec());
  return result;
#endif
}

/// A --kokkos-* flag as this version spells it.
inline std::string kokkos_flag(const std::string& flag) {
  const std::string spellings[] = {"--kokkos-threads=", "--kokkos-num-threads="};
  for (const std::string& spelling : spellings) {
    if (flag.starts_with(spelling)) return spellings[KOKKOS_VERSION >= 30700 ? 1 : 0] + flag.substr(spelling.size());
  }
  return flag;
}

inline std::string kokkos_version() {
  return std::to_string(KOKKOS_VERSION / 10000) + "." + std::to_string(KOKKOS_VERSION / 100 % 100) + "." +
         std::to_string(KOKKOS_VERSION % 100);
}

}  // namespace tessella::detail
