#include <Kokkos_Core.hpp>
#include <cstdlib>

#include "commands.hpp"
#include "tessella/core/detail/bridges.hpp"
#include "tessella/core/detail/device.hpp"

namespace tessella::app {

Session::Session(const Arguments& arguments) {
  if (detail::has_device && detail::devices().empty()) {
    throw InputError("this build needs a GPU for " + detail::built_spaces().front() +
                     ", and the machine has none that works; Kokkos does not start without it");
  }
  // Binding is the scheduler's to choose; saying so stops Kokkos from warning on every run.
  if (std::getenv("OMP_PLACES") == nullptr) setenv("OMP_PROC_BIND", "false", 0);
  std::vector<std::string> words{"tessella"};
  for (const std::string& flag : arguments.kokkos) words.push_back(detail::kokkos_flag(flag));
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  auto count = static_cast<int>(pointers.size());
  pointers.push_back(nullptr);
  Kokkos::initialize(count, pointers.data());
}

Session::~Session() { Kokkos::finalize(); }

}  // namespace tessella::app
