#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tessella/arrays/detail/reduce/statistics.hpp"
#include "tessella/core/detail/exec/operation.hpp"
#include "tessella/core/detail/grid/edges.hpp"
#include "tessella/core/detail/grid/placement.hpp"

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
/// Strides are 1 on the innermost axis of `order`. Outputs overlap no input.
struct GridJob {
  Space space;
  Order order;
  Index3 shape{};
  Box3 box{};  ///< the cells to compute; a call may take some of its planes
  Index3 tile{};
  std::vector<GridInput> inputs;
  std::vector<Type> outputs;
  Placement placement{shape};  ///< for indices and random numbers
  /// An output whose statistics are wanted, should the kernel be able to take them as it stores.
  int reduced_output = -1;
  /// If set, a kernel that would be generated is not compiled, and its source goes here.
  std::vector<std::string>* sources = nullptr;
};

/// scale × (the sum of the first `inner` terms) + the other terms + constant, by fused multiply-adds in that order.
/// Scaling a difference of neighbours as a whole keeps it exactly 0 on a constant field, so sums do not drift.
/// The uniforms from `weights` on are the terms' weights, the scale and the constant.
struct WeightedSum {
  int terms = 0;
  int inner = 0;
  int weights = 0;
};

/// One output, which is a weighted sum of reads of one precision.
OperationPtr plan_linear(const GridJob& job, const std::vector<Read>& reads, const WeightedSum& sum);
OperationPtr plan_linear_on_device(const GridJob& job, const std::vector<Read>& reads, const WeightedSum& sum);

/// Whether some offset lies on several axes.
inline bool has_corners(const std::vector<Read>& reads) {
  return std::ranges::any_of(reads, [](const Read& read) { return std::ranges::count(read.offset.values, 0) < 2; });
}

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
