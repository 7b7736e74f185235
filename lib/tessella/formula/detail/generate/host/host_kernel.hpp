#pragma once

#include <memory>
#include <string>

#include "tessella/formula/detail/generate/compiler.hpp"

namespace tessella::detail {

/// The C++ compiler that $TESSELLA_CXX names, else `c++` on the path. Empty if there is none, or if this processor has
/// no vectors that kernels are generated for.
std::string host_compiler_program();
KernelCompiler host_compiler();
/// Of a generated kernel.
int host_vector_bytes();

/// The function `formula` of that source, which stays loaded while it has an owner. Throws a GenerationError.
std::shared_ptr<void> load_host_kernel(const std::string& source);

}  // namespace tessella::detail
