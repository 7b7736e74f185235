#pragma once

#include <vector>

#include "tessella/formula/detail/interpret/time_blocks.hpp"

namespace tessella::detail {

/// Which kernel runs a program. Where one cannot, the general evaluator does. All give the same values.
enum class FormulaPath { automatic, general, linear, generated };

/// Formulas on one grid, ready to run.
class Evaluator {
 public:
  /// `calls` is how often it is expected to run, which decides whether generating a kernel pays.
  Evaluator(const GridJob& job, Graph graph, const std::vector<Root>& roots, FormulaPath path, double calls,
            const TimeBlock& block = {});

  /// False only for a block in time that no kernel can take.
  bool has_kernel() const { return kernel_ != nullptr; }
  bool reduces() const { return kernel_->reduces(); }

  /// Does not wait for the device.
  void run(GridCall call, const ScalarValues& scalars);

  /// Why a slower kernel stands in for a generated one, if it does.
  const std::string& warning() const { return warning_; }
  std::string algorithm() const { return kernel_->algorithm(); }
  std::size_t workspace_bytes() const { return kernel_->workspace_bytes(); }

 private:
  void refresh_uniforms(const ScalarValues& scalars);

  Space space_;
  Graph graph_;
  Program program_;
  std::string warning_;
  GridKernelPtr kernel_;
  bool varies_ = false;
  bool sent_ = false;
  std::vector<double> node_values_;
  std::vector<double> uniforms_;
  Buffer device_uniforms_;
};

/// The strides of the row-major cell numbers that `random` uses.
inline Index3 numbering(const Index3& shape) { return {shape[1] * shape[2], shape[2], 1}; }

GridKernelPtr plan_row_evaluator(const GridJob& job, const Program& program);
GridKernelPtr plan_pack_evaluator(const GridJob& job, const Program& program);

/// A few uniforms on their way to the device, in a kernel's arguments, which needs no wait.
struct UniformChanges {
  static constexpr int capacity = 32;
  int count = 0;
  int places[capacity]{};
  double values[capacity]{};
};
void change_uniforms(const Space& space, double* uniforms, const UniformChanges& changes);

}  // namespace tessella::detail
