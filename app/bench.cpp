#include "commands.hpp"
namespace tessella::app { int bench(const Arguments&) { return 1; } }
