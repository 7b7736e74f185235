#pragma once

#include <stdexcept>

namespace tessella {

/// What the library throws for a wrong value. The message names it.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tessella
