#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tessella/core/detail/exec/arena.hpp"
#include "tessella/core/detail/grid/ghost_cells.hpp"

namespace tessella::detail {

class Distribution;
struct Statistics;

/// Where a kernel notes that it wrote a value that is not finite: `first[output]` falls to `tick`.
struct Watch {
  Index* first = nullptr;  ///< in the space's memory, or null
  Index tick = 0;
};

/// Takes outputs a part at a time.
using Sink = std::function<void(std::span<const Array>)>;

/// One run of an operation. Arrays are in logical order.
struct Call {
  std::span<const Array> in{};
  std::span<const Array> out{};
  std::byte* workspace = nullptr;
  const double* uniforms = nullptr;  ///< numbers that are the same in every cell, in the space's memory
  Watch watch{};
  Statistics* statistics = nullptr;        ///< that a reducing operation adds to, on the host
  const Sink* sink = nullptr;              ///< for an operation that was planned without output arrays
  std::vector<double>* results = nullptr;  ///< that it finds beside its outputs, such as a count
};

/// Planned work from some arrays to others. It owns its tables but no array-sized memory, so that the steps of a
/// problem can share one workspace.
class Operation {
 public:
  virtual ~Operation() = default;

  /// Computes the cells of the outputs' box, which may be a part of the grid.
  virtual void run(const Call& call) const = 0;
  virtual std::string algorithm() const = 0;
  virtual std::size_t workspace_bytes() const { return 0; }
  /// What it does in the same pass as its own work.
  virtual std::string fused() const { return {}; }
  /// Whether it takes an output's statistics as it stores.
  virtual bool reduces() const { return false; }
};

using OperationPtr = std::shared_ptr<const Operation>;

/// Runs an operation that has one input and one output.
inline void run_unary(const Operation& operation, const Array& in, const Array& out, std::byte* workspace) {
  operation.run({{&in, 1}, {&out, 1}, workspace});
}

/// The base of such operations.
class UnaryOperation : public Operation {
 public:
  void run(const Call& call) const final { apply(call.in[0], call.out[0], call.workspace); }
  virtual void apply(const Array& in, const Array& out, std::byte* workspace) const = 0;
};

/// What a unary operation is planned for. The arrays need no data.
struct Job {
  Space space;
  Array in;
  Array out;
  Index3 shape{};         ///< of the whole grid, of which the arrays may hold parts
  Index3 tile{};          ///< all zero to choose one
  bool overlaps = false;  ///< whether the arrays will share memory
  /// Set if the arrays are a rank's blocks, and other ranks have the rest.
  std::shared_ptr<const Distribution> distribution{};
  GhostCells ghosts{};  ///< of the input
};

/// Plans an operation for a grid with these faces, of which the job's output is a part.
using PlanWithFaces = std::function<OperationPtr(const Job&, const FaceRules&)>;

/// For a host program's arrays: the output is the input's interior, which is all of it unless the rules have ghosts.
/// Checks the output's shape.
OperationPtr plan_interior(Job job, const FaceRules& rules, const PlanWithFaces& plan);

}  // namespace tessella::detail
