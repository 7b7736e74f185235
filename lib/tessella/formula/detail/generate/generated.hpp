#pragma once

#include <memory>
#include <string>

#include "tessella/formula/detail/generate/compiler.hpp"
#include "tessella/formula/detail/ir/program.hpp"

// Cuda kernels that are written for one program and compiled at run time.
namespace tessella::detail {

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

/// A compiled kernel, loaded in the current context. Its one argument is the struct that CudaWriter declares.
class CudaKernel {
 public:
  static bool available();
  /// NVRTC for the space's GPU. Throws a GenerationError if none knows it.
  static KernelCompiler compiler(const Space& space);
  /// Compiles, or takes the result from a cache. Throws a GenerationError if that fails. Null if the job only collects
  /// sources.
  static std::shared_ptr<const CudaKernel> build(const GridJob& job, const Program& program, const std::string& source,
                                                 Index shared_bytes = 0);

  CudaKernel(void* module, void* function, Index shared_bytes)
      : module_(module), function_(function), shared_bytes_(shared_bytes) {}
  CudaKernel(const CudaKernel&) = delete;
  ~CudaKernel();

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

/// Among a Cuda kernel's arguments, the weights of such an input's faces follow the values of all faces.
inline bool has_robin_face(const GridInput& input) { return input.edges.has(Rule::robin); }

}  // namespace tessella::detail
