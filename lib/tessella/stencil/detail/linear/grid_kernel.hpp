#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include <optional>
#include "tessella/arrays/detail/statistics.hpp"
#include "tessella/core/detail/exec/space.hpp"
#include "tessella/core/detail/grid/edges.hpp"

// Kernels that read several fields of one grid, at constant offsets, and write several.
namespace tessella::detail {

/// Fields travel in a device kernel's arguments.
inline constexpr int most_inputs = 48;
inline constexpr int most_outputs = 24;

struct Read {
  int field = 0;
  Index3 offset{};
  bool wide = false;  ///< as float64, not float32

  friend bool operator==(const Read&, const Read&) = default;
};

inline Type real_type(bool wide) { return wide ? Type::float64 : Type::float32; }

struct GridInput {
  Type type;
  Edges edges;
};

/// What a kernel is planned for, in logical order. All inputs have one box and one set of strides; so have all outputs.
/// Strides are 1 on the innermost axis of `order`.
struct GridJob {
  Space space;
  Order order;
  Index3 shape{};
  Index3 tile{};
  std::vector<GridInput> inputs;
  std::vector<Type> outputs;
  /// If the arrays will hold only pieces of the grid, the shape of the largest.
  std::optional<Index3> piece{};
  /// An output whose statistics are wanted, should the kernel be able to take them as it stores.
  int reduced_output = -1;
};

/// Where a kernel notes that it wrote a value that is not finite: `first[output]` falls to `tick`.
struct Watch {
  Index* first = nullptr;  ///< in the space's memory, or null
  Index tick = 0;
};

struct GridCall {
  std::span<const Array> in;
  std::span<const Array> out;
  const double* uniforms = nullptr;  ///< numbers that are the same in every cell, in the space's memory
  Watch watch{};
  std::byte* workspace = nullptr;
  Statistics* statistics = nullptr;  ///< that a reducing kernel adds to, on the host
};

class GridKernel {
 public:
  virtual ~GridKernel() = default;
  /// Computes the cells of the outputs' box. Outputs overlap no input.
  virtual void run(const GridCall& call) const = 0;
  virtual std::string algorithm() const = 0;
  virtual std::size_t workspace_bytes() const { return 0; }
  virtual bool reduces() const { return false; }
};

using GridKernelPtr = std::shared_ptr<const GridKernel>;

/// scale × (the sum of the first `inner` terms) + the other terms + constant, by fused multiply-adds in that order.
/// Scaling a difference of neighbours as a whole keeps it exactly 0 on a constant field, so sums do not drift.
/// The uniforms from `weights` on are the terms' weights, the scale and the constant.
struct WeightedSum {
  int terms = 0;
  int inner = 0;
  int weights = 0;
};

/// One output, which is a weighted sum of reads of one precision.
GridKernelPtr plan_linear(const GridJob& job, const std::vector<Read>& reads, const WeightedSum& sum);
GridKernelPtr plan_linear_on_device(const GridJob& job, const std::vector<Read>& reads, const WeightedSum& sum);

/// The smallest box that holds the offsets and 0.
inline Box3 reach_of(const std::vector<Read>& reads) {
  Box3 reach = no_reach;
  for (const Read& read : reads) {
    for (int axis = 0; axis < 3; ++axis) {
      reach.begin[axis] = lesser(reach.begin[axis], read.offset[axis]);
      reach.end[axis] = greater(reach.end[axis], read.offset[axis] + 1);
    }
  }
  return reach;
}

}  // namespace tessella::detail
