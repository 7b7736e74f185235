#include "kokkos_lifetime.hpp"

#include <Kokkos_Core.hpp>

#include "tessella/core/machine.hpp"
#include "tessella/problem/error.hpp"

#if defined(TESSELLA_HAS_DEVICE) && defined(KOKKOS_ENABLE_OPENMP) && KOKKOS_VERSION >= 40000
#define TESSELLA_CAN_START_HOST_ALONE
#include <impl/Kokkos_ParseCommandLineArgumentsAndEnvironmentVariables.hpp>
#endif

namespace tessella::app {
namespace {

// Kokkos::initialize ends the program if one of its back ends finds no hardware. These start and end the host's alone.
#ifdef TESSELLA_CAN_START_HOST_ALONE
void initialize_host(int count, char** words) {
  Kokkos::InitializationSettings settings;
  Kokkos::Impl::parse_environment_variables(settings);
  Kokkos::Impl::parse_command_line_arguments(count, words, settings);
  Kokkos::Impl::pre_initialize(settings);
  Kokkos::OpenMP::impl_initialize(settings);
#ifdef KOKKOS_ENABLE_SERIAL
  Kokkos::Serial::impl_initialize(settings);
#endif
  Kokkos::Impl::post_initialize(settings);
}

void finalize_host() {
  Kokkos::Impl::pre_finalize();
#ifdef KOKKOS_ENABLE_SERIAL
  Kokkos::Serial::impl_finalize();
#endif
  Kokkos::OpenMP::impl_finalize();
  Kokkos::Impl::post_finalize();
}
#else
void initialize_host(int /*count*/, char** /*words*/) {
  throw InputError("this build's Kokkos does not start without a GPU, and the machine has none that works");
}
void finalize_host() {}
#endif

}  // namespace

bool lacks_gpu() { return machine::has_device && machine::devices().empty(); }

void start_kokkos(const std::vector<std::string>& flags) {
  std::vector<std::string> words{"tessella"};
  for (const std::string& flag : flags) words.push_back(machine::kokkos_flag(flag));
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  auto count = static_cast<int>(pointers.size());
  pointers.push_back(nullptr);
  lacks_gpu() ? initialize_host(count, pointers.data()) : Kokkos::initialize(count, pointers.data());
}

void end_kokkos() { lacks_gpu() ? finalize_host() : Kokkos::finalize(); }

}  // namespace tessella::app
