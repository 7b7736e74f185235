#pragma once

#include "tessella/distributed/detail/gather.hpp"

// Runs operations on the blocks of a grid, for one rank or many. What is planned here takes each rank's blocks, with
// the indices of the whole grid. The kernels inside see only small grids of their own.
namespace tessella::detail {

/// An operation whose cells read no farther than their inputs' halos. With none, it is pointwise.
struct LocalOperation {
  int rank;
  std::vector<HaloInput> inputs;
  std::vector<Type> outputs;
  /// Plans the kernel for each of this rank's pieces, whose outputs lie as given. It may be collective. If it gives a
  /// null kernel, so does the executor.
  std::function<std::vector<OperationPtr>(std::span<const Piece>, std::span<const Array> outputs)> plan;
  Index3 corner{};  ///< the input's cell at which the output's grid begins
  /// If set, the other cells come in pieces of their own, which may then have a slower kernel.
  std::optional<Box3> regular{};
};

OperationPtr plan_local(const Distribution& in, const Decomposition& out, const LocalOperation& local);

/// The same for a unary operation that reads no farther than `halo`. The job has a distribution.
OperationPtr plan_local(const Job& job, const Decomposition& out, const Halo& halo, const Index3& corner,
                        const std::function<OperationPtr(const Job&)>& plan);

/// Copies the box of the input that begins at `corner` and has the output's shape, once its axes are in `order`.
OperationPtr plan_rearrangement(const Job& job, const Distribution& out, const Order& order, const Index3& corner);

/// An operation that drops axis 0 of the input, once its axes are in `order`. `reduce(lines, out)` gets whole lines.
OperationPtr plan_along_lines(const Job& job, const Decomposition& out, const Order& order, const std::string& name,
                              const std::function<void(const Array&, const Array&)>& reduce);

}  // namespace tessella::detail
