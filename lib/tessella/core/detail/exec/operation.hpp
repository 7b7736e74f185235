#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "tessella/core/detail/array/array.hpp"
#include "tessella/core/detail/exec/space.hpp"

namespace tessella::detail {

/// Planned work from one array to another. It owns its tables but no array-sized memory, so that the steps of a
/// problem can share one workspace.
class Operation {
 public:
  virtual ~Operation() = default;

  /// Computes the cells of `out.box`, which may be a piece of the grid. Arrays are in logical order.
  virtual void run(const Array& in, const Array& out, std::byte* workspace) const = 0;
  virtual std::string algorithm() const = 0;
  virtual std::size_t workspace_bytes() const { return 0; }
  /// What it does in the same pass as its own work.
  virtual std::string fused() const { return {}; }
};

using OperationPtr = std::shared_ptr<const Operation>;

class Partition;

/// What an operation is planned for. The arrays need no data.
struct Job {
  Space space;
  Array in;
  Array out;
  Index3 shape{};         ///< of the whole grid, of which the arrays may hold pieces
  Index3 tile{};          ///< all zero to choose one
  bool overlaps = false;  ///< whether the arrays will share memory
  /// For operations on whole lines: set if the arrays are subdomains, and other processes have the rest.
  std::shared_ptr<const Partition> partition{};
};

}  // namespace tessella::detail
