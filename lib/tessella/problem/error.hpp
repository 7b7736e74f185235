#pragma once

#include "tessella/core/error.hpp"

namespace tessella {

/// A problem file, a setting or an input file was refused. No step has run, and nothing was written.
class InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace tessella
