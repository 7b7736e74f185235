#include <algorithm>

#include "tessella/core/detail/gpu/device.hpp"
#include "tessella/formula/detail/generate/blocked_source.hpp"
#include "tessella/formula/detail/generate/generated.hpp"

// Shapes and launches the kernel that blocked_source.cpp writes.
namespace tessella::detail {
namespace {

constexpr Index most_statements = 6000;
constexpr Index multiprocessor_registers = 65536;

Index most_shared_bytes() {
  static const int architecture = devices().empty() ? 0 : devices()[0].architecture;
  return Index{1024} * (architecture == 90 || architecture == 100 ? 224 : (architecture == 80 ? 160 : 64));
}

Index3 blocks_of(const BlockShape& shape, const Index3& cells, const Index3& lengths) {
  const auto count = [&](int axis) {
    return ceil_div(lengths[axis], shape.threads[axis] * cells[axis] - 2 * shape.halo[axis]);
  };
  return {1, count(1), count(2)};
}

/// The shape in which the fewest warps cover a plane.
std::optional<BlockShape> best_shape(const BlockedWriter& writer, const Index3& cells, const Index3& lengths,
                                     const Index3& halo, Index most_threads) {
  std::optional<BlockShape> best;
  Index fewest = highest<Index>;
  // Rows of less than a few cache lines would waste their ends.
  for (Index across = lesser<Index>(16, ceil_div(lengths[2], cells[2])); across <= most_threads; ++across) {
    for (Index down = 1; across * down <= most_threads; ++down) {
      BlockShape shape{{1, down, across}, {}};
      bool stores = true;
      for (const int axis : {1, 2}) {
        const Index covered = shape.threads[axis] * cells[axis];
        if (covered < lengths[axis] || writer.is_open(axis)) shape.halo[axis] = round_up(halo[axis], cells[axis]);
        stores &= covered > 2 * shape.halo[axis];
      }
      if (!stores || writer.shared_bytes(shape) > most_shared_bytes()) continue;
      const Index warps = volume(blocks_of(shape, cells, lengths)) * (ceil_div(across * down, 32) + 2);
      if (warps < fewest) std::tie(best, fewest) = std::pair(shape, warps);
    }
  }
  return best;
}

class BlockedKernel final : public Operation {
 public:
  BlockedKernel(GridJob job, const Index3& blocks, Index threads, Index at_once, Index idle,
                std::shared_ptr<const CudaKernel> kernel)
      : job_(std::move(job)),
        blocks_(blocks),
        threads_(threads),
        at_once_(at_once),
        idle_(idle),
        kernel_(std::move(kernel)) {}

  void run(const Call& call) const override {
    // Long marches waste the fewest planes, but the last wave of blocks should fill the device.
    const Order order = marching_order(job_);
    const Index length = order(call.out[0].box).extent(0);
    const auto time = [&](Index planes) {
      return ceil_div(ceil_div(length, planes) * volume(blocks_), at_once_) * (planes + idle_);
    };
    Index best = length;
    for (Index marches = 2; marches <= lesser(length, 2 * at_once_); ++marches)
      best = time(ceil_div(length, marches)) < time(best) ? ceil_div(length, marches) : best;
    kernel_->launch(job_, order, call, {{ceil_div(length, best), blocks_[1], blocks_[2]}, {1, 1, threads_}, best});
  }
  std::string algorithm() const override { return "generated"; }

 private:
  GridJob job_;
  Index3 blocks_;
  Index threads_;
  Index at_once_;
  Index idle_;
  std::shared_ptr<const CudaKernel> kernel_;
};

}  // namespace

OperationPtr plan_blocked_kernel(const GridJob& job, const Program& program, const TimeBlock& block) {
  const Order order = marching_order(job);
  const Index3 lengths = order(job.shape);
  const Index3 cells{1, lesser<Index>(lengths[1], job.inputs.size() == 1 ? 2 : 1), 16 / size_of(job.outputs[0])};
  const auto operations = static_cast<Index>(program.instructions.size() + program.terms.size());
  if (lengths[0] == 1 || lengths[0] > Index{1} << 30 || lengths[1] * lengths[2] > Index{1} << 30 ||
      operations * volume(cells) * block.passes > most_statements || !CudaKernel::available())
    return nullptr;

  const BlockedWriter writer(job, program, block, cells);
  const Index registers = (writer.held_planes() + 2) * cells[1] * 4 + 32;
  const Index most_threads =
      lengths[1] == 1 ? 256 : std::clamp<Index>(multiprocessor_registers / registers / 128 * 128, 256, 1024);
  const Index3 width = order(width_of(reach_of(program.reads)));
  const auto shape =
      best_shape(writer, cells, lengths, {0, block.passes * width[1], block.passes * width[2]}, most_threads);
  if (!shape) return nullptr;

  const Index threads = volume(shape->threads);
  std::shared_ptr<const CudaKernel> kernel;
  if (job.space.can_run()) kernel = CudaKernel::build(job, program, writer.source(*shape), writer.shared_bytes(*shape));
  const Index at_once = Index{job.space.workers()} * (kernel ? kernel->blocks_at_once(threads) : 1);
  return std::make_shared<BlockedKernel>(job, blocks_of(*shape, cells, lengths), threads, at_once,
                                         writer.idle_iterations(), kernel);
}

}  // namespace tessella::detail
