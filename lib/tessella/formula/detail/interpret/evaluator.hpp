#pragma once

#include <optional>
#include <set>
#include <vector>

#include "tessella/distributed/detail/pieces.hpp"
#include "tessella/formula/detail/interpret/time_blocks.hpp"

namespace tessella::detail {

/// Which kernel runs a program. Where one cannot, the general evaluator does. All give the same values.
enum class FormulaPath { automatic, general, linear, generated };

struct EvaluatorOptions {
  FormulaPath path = FormulaPath::automatic;
  double calls = 1;       ///< how often it is expected to run, which decides whether generating a kernel pays
  double sure_calls = 1;  ///< the same, with little trust in loops that may end early
  TimeBlock block{};
  /// Whether a call has a sink in place of outputs, as `plan_in_slabs` describes.
  bool in_slabs = false;
  std::optional<Type> passed_on{};
  /// If some cells read a face whose value varies: those that do not.
  std::optional<Box3> regular{};
};

/// Formulas on the blocks of one grid, ready to run.
class Evaluator {
 public:
  /// Collective. The job is for the whole grid.
  Evaluator(const Distribution& grid, const GridJob& job, Graph graph, const std::vector<Root>& roots,
            const EvaluatorOptions& options);

  /// False only for a block in time that no kernel can take.
  bool has_kernel() const { return kernel_ != nullptr; }
  bool reduces() const { return kernel_->reduces(); }

  /// Does not wait for the device.
  void run(Call call, const ScalarValues& scalars);

  /// Why a slower kernel stands in for a generated one, if it does.
  const std::string& warning() const { return warning_; }
  std::string algorithm() const { return kernel_->algorithm(); }
  std::size_t workspace_bytes() const { return kernel_->workspace_bytes(); }

 private:
  std::vector<OperationPtr> plan_pieces(const Communicator& comm, GridJob job, std::span<const Piece> pieces,
                                        const EvaluatorOptions& options);
  OperationPtr plan_piece(const GridJob& whole, const Piece& piece, const EvaluatorOptions& options);
  void refresh_uniforms(const ScalarValues& scalars);

  Space space_;
  Graph graph_;
  Program program_;
  Program regular_program_;  ///< if it differs; it has the same uniforms
  /// The nodes of the planes that hold a point source, and their values.
  std::vector<int> source_nodes_;
  std::shared_ptr<std::set<Index>> source_planes_ = std::make_shared<std::set<Index>>();
  std::string warning_;
  OperationPtr kernel_;
  bool varies_ = false;
  bool sent_ = false;
  std::vector<double> node_values_;
  std::vector<double> uniforms_;
  Buffer device_uniforms_;
};

/// Runs the job's kernel a slab at a time, and gives `Call::sink` each slab's outputs, packed. So they take no array of
/// the grid's size. If a type is `passed_on`, the call has one more input, whose cells follow the outputs.
OperationPtr plan_in_slabs(const GridJob& job, OperationPtr kernel, std::optional<Type> passed_on);

/// Runs `full` on those planes of the whole grid's outermost axis, which may change between calls, and `regular` on
/// the others. The job is for a rank's interior.
OperationPtr plan_source_planes(const GridJob& job, OperationPtr regular, OperationPtr full,
                                std::shared_ptr<const std::set<Index>> planes);

OperationPtr plan_pack_evaluator(const GridJob& job, const Program& program);

/// A few uniforms on their way to the device, in a kernel's arguments, which needs no wait.
struct UniformChanges {
  static constexpr int capacity = 32;
  int count = 0;
  int places[capacity]{};
  double values[capacity]{};
};
void change_uniforms(const Space& space, double* uniforms, const UniformChanges& changes);

}  // namespace tessella::detail
