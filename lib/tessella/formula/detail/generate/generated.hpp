#pragma once

#include <memory>
#include <string>

#include "tessella/core/error.hpp"
#include "tessella/distributed/detail/communicator.hpp"
#include "tessella/formula/detail/ir/program.hpp"

// Cuda kernels that are written for one program and compiled at run time. Their source is made of this library's own
// text and of integers from the program: nothing that a user typed enters it.
namespace tessella::detail {

/// NVRTC is there, but gave no kernel that runs.
class GenerationError : public Error {
 public:
  using Error::Error;
};

/// Null where NVRTC is missing, or the program does not suit. `fallback` serves arrays that are not packed and aligned.
OperationPtr plan_generated(GridJob job, const Program& program, OperationPtr fallback);

/// The cells of one thread and the threads of one block, in memory order.
struct KernelShape {
  Index3 cells;
  Index3 threads;
};

std::string kernel_source(const GridJob& job, const Program& program, const KernelShape& shape);

struct Launch {
  Index3 blocks;
  Index3 threads;
  Index planes = 0;            ///< of a march
  Index started_blocks = 0;    ///< if fewer than `blocks`, each takes several
  double* partials = nullptr;  ///< for each block: the sum, squares, least, most, cells and non-zero cells
};

/// A compiled kernel, loaded in the current context. Its one argument is the struct that SourceWriter declares.
class RuntimeKernel {
 public:
  static bool available();
  /// Collective. Each distinct source is compiled by one rank, and `build` then finds it on all that gave it.
  static void compile_together(const Communicator& comm, const Space& space, const std::vector<std::string>& sources);
  /// Compiles, or takes the result from a cache. Throws a GenerationError if that fails. Null if the job only collects
  /// sources.
  static std::shared_ptr<const RuntimeKernel> build(const GridJob& job, const std::string& source,
                                                    Index shared_bytes = 0);

  RuntimeKernel(void* module, void* function, Index shared_bytes)
      : module_(module), function_(function), shared_bytes_(shared_bytes) {}
  RuntimeKernel(const RuntimeKernel&) = delete;
  ~RuntimeKernel();

  /// On one multiprocessor.
  int blocks_at_once(Index threads) const;
  void launch(const GridJob& job, const Order& order, const Call& call, const Launch& launch) const;

 private:
  void* module_;
  void* function_;
  Index shared_bytes_;
};

/// Where the array would have the cell (0, 0, 0).
inline Index first_address(const Array& array) {
  return reinterpret_cast<Index>(array.data) + array.offset({}) * size_of(array.type);
}

}  // namespace tessella::detail
