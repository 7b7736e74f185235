#include "commands.hpp"

namespace tessella::app {

int bench(const Arguments& /*arguments*/) {
  throw InputError("this build has no benchmarks; run ./dev bench, or configure with -DTESSELLA_BUILD_BENCHMARKS=ON");
}

}  // namespace tessella::app
