#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "tessella/core/machine.hpp"

// A thread of GCC's OpenMP that waits for another spins for many milliseconds. On a loaded machine it thereby holds the
// core that the other needs, and two threads are several times slower than one. The library reads its limit from the
// environment as it is loaded, so the program starts once more with a low one, before any library has been set up.
namespace tessella::app {
namespace {

void limit_spinning(int count, char** arguments, char** environment) {
  static char limit[] = "GOMP_SPINCOUNT=3000";
  static std::array<char*, 4096> changed{limit};
  const auto computes = [](std::string_view word) { return word == "run" || word == "tune" || word == "bench"; };
  const bool started_by_loader = getauxval(AT_BASE) == 0;
  if (machine::has_device || started_by_loader || std::none_of(arguments, arguments + count, computes)) return;
  for (std::size_t i = 0; environment[i] != nullptr; ++i) {
    const std::string_view entry = changed[i + 1] = environment[i];
    if (entry.starts_with("GOMP_SPINCOUNT=") || entry.starts_with("OMP_WAIT_POLICY=") || entry == "OMP_NUM_THREADS=1" ||
        i + 3 > changed.size())
      return;
  }
  execve(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), arguments, changed.data());
}

[[gnu::section(".preinit_array"), gnu::used]] void (*const before_libraries)(int, char**, char**) = limit_spinning;

}  // namespace
}  // namespace tessella::app
