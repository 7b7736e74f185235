#pragma once

#include <memory>
#include <string>

#include "tessella/formula/detail/program.hpp"

// Cuda kernels that are written for one program and compiled at run time. Their source is made of this library's own
// text and of integers from the program: nothing that a user typed enters it.
namespace tessella::detail {

/// Null where NVRTC is missing, or the program does not suit. `fallback` serves arrays that are not packed and aligned.
GridKernelPtr plan_generated(const GridJob& job, const Program& program, GridKernelPtr fallback);

/// The cells of one thread and the threads of one block, in memory order.
struct KernelShape {
  Index3 cells;
  Index3 threads;
};

/// The kernel `formula`. Its one argument is a struct of 8-byte words: the box to compute, the blocks on the two inner
/// axes, the uniforms, the watch, the address of cell (0, 0, 0) in each input and output, and each input's face values.
std::string kernel_source(const GridJob& job, const Program& program, const KernelShape& shape);

/// A compiled kernel, loaded in the current context.
class RuntimeKernel {
 public:
  static bool available();
  /// Compiles, or takes the result from the cache. Null if that fails.
  static std::shared_ptr<const RuntimeKernel> build(const Space& space, const std::string& source);

  RuntimeKernel(void* module, void* function) : module_(module), function_(function) {}
  RuntimeKernel(const RuntimeKernel&) = delete;
  ~RuntimeKernel();

  void launch(const Space& space, Index blocks, const Index3& threads, void* argument) const;

 private:
  void* module_;
  void* function_;
};

}  // namespace tessella::detail
