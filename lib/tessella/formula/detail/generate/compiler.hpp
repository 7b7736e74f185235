#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tessella/core/error.hpp"
#include "tessella/distributed/detail/messages/communicator.hpp"

// Compiling at run time, for either space. A kernel's source is made of this library's own text and of integers from
// the program: nothing that a user typed enters it.
namespace tessella::detail {

/// A compiler is there, but gave no kernel that runs.
class GenerationError : public Error {
 public:
  using Error::Error;
};

struct KernelCompiler {
  std::string target;  ///< all that decides the machine code, beside the source
  /// Returns an image that can be loaded, or throws a GenerationError.
  std::function<std::string(const std::string& source)> compile;

  /// From this process's memory, from the cache folder, or compiled.
  std::string image(const std::string& source) const;
};

/// Collective. Each distinct source is compiled by one rank, and `image` then finds it on all that gave it.
/// `find_compiler` is called only on a rank that has sources, and may throw a GenerationError.
void compile_together(const Communicator& comm, const std::function<KernelCompiler()>& find_compiler,
                      const std::vector<std::string>& sources);

}  // namespace tessella::detail
