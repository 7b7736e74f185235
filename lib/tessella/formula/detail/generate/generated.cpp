#include "tessella/formula/detail/generate/generated.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "tessella/core/tiles.hpp"
#include "tessella/formula/detail/generate/cuda_writer.hpp"
#include "tessella/formula/detail/interpret/evaluator.hpp"

namespace tessella::detail {
namespace {

/// A longer program leaves a thread registers for one cell only.
bool is_light(const Program& program) { return program.instructions.size() + program.terms.size() <= 200; }
bool is_wide(const Program& program) { return program.reads.size() > 12; }
/// Such a stencil has too many loads for a thread to take a second plane.
bool is_deep(const GridJob& job, const Program& program) {
  return is_wide(program) && job.order(reach_of(program.reads)).extent(0) > 3;
}

/// A thread takes a pack and a few planes, fewer the more it has to keep in registers.
Index3 cells_of_thread(const GridJob& job, const Program& program) {
  const Index3 lengths = job.order(job.box).extents();
  if (volume(lengths) < Index{4096} * job.space.workers() || !is_light(program)) return {1, 1, 1};
  int widest = 1;
  for (const GridInput& input : job.inputs) widest = std::max(widest, size_of(input.type));
  for (const Type type : job.outputs) widest = std::max(widest, size_of(type));
  const Index pack = widest == 8 ? 2 : 4;
  const bool has_packs = has_whole_packs(job, job.order, pack);
  if (has_packs && is_deep(job, program)) return {1, 1, pack};

  const std::size_t work = program.instructions.size() + program.terms.size();
  const Index rows =
      (is_wide(program) || work > 40 || reach_of(program.reads) == no_reach ? 2 : 4) * (has_packs ? 1 : 2);
  const Index planes = std::min<Index>({rows, lengths[0], 4});
  return {planes, std::min(rows / planes, lengths[1]), has_packs ? pack : 1};
}

KernelShape shape_for(const GridJob& job, const Program& program) {
  KernelShape shape{};
  shape.cells = cells_of_thread(job, program);
  const Index3 threads = Tiles<3>({{}, job.order(job.box).extents()}, shape.cells).counts();
  const Index3 tile = job.order(job.tile);
  Index3 wanted{64, is_deep(job, program) && shape.cells[0] == 1 ? 4 : 256,
                threads[1] == 1 ? 256 : (is_wide(program) && is_light(program) ? 32 : 64)};
  for (int axis = 0; axis < 3 && tile[2] > 0; ++axis) wanted[axis] = ceil_div(tile[axis], shape.cells[axis]);
  shape.threads[2] = std::min<Index>({wanted[2], threads[2], 256});
  shape.threads[1] = std::min({wanted[1], threads[1], 256 / shape.threads[2]});
  shape.threads[0] = std::min<Index>({wanted[0], threads[0], 256 / (shape.threads[1] * shape.threads[2]), 64});
  return shape;
}

class Generated final : public Operation {
 public:
  Generated(GridJob job, const KernelShape& shape, std::shared_ptr<const CudaKernel> kernel, OperationPtr fallback)
      : job_(std::move(job)), shape_(shape), kernel_(std::move(kernel)), fallback_(std::move(fallback)) {}

  void run(const Call& call) const override {
    const Box3 box = job_.order(call.out[0].box);
    const Index3 blocks = Tiles<3>({{}, Tiles<3>(box, shape_.cells).counts()}, shape_.threads).counts();
    const auto suits = [&](const Array& array) { return is_expected(array); };
    if (volume(blocks) >= Index{1} << 31 || !std::all_of(call.in.begin(), call.in.end(), suits) ||
        !std::all_of(call.out.begin(), call.out.end(), suits) || !fills_threads(box)) {
      fallback_->run(call);
      if (reduces())
        call.statistics->merge(statistics(job_.space, call.out[job_.reduced_output], nullptr, call.workspace));
      return;
    }
    if (!reduces()) return kernel_->launch(job_, job_.order, call, {blocks, shape_.threads});

    const Index at_once =
        lesser(most_partials(), Index{job_.space.workers()} * kernel_->blocks_at_once(volume(shape_.threads)));
    std::vector<std::array<double, 6>> parts(lesser(volume(blocks), at_once));
    kernel_->launch(job_, job_.order, call,
                    {blocks, shape_.threads, 0, std::ssize(parts), reinterpret_cast<double*>(call.workspace)});
    job_.space.download(parts.data(), call.workspace, parts.size() * sizeof parts[0]);
    for (const auto& [sum, squares, least, most, cells, non_zero] : parts) {
      Statistics part{.sum = sum,
                      .squares = squares,
                      .least = least,
                      .most = most,
                      .cells = static_cast<Index>(cells),
                      .non_zero = static_cast<Index>(non_zero)};
      if (!is_float(job_.outputs[job_.reduced_output])) part.set_wholes();
      call.statistics->merge(part);
    }
  }
  std::string algorithm() const override { return "generated"; }
  std::size_t workspace_bytes() const override {
    return reduces() ? std::max(statistics_workspace(job_.space), most_partials() * 6 * sizeof(double)) : 0;
  }
  bool reduces() const override { return job_.reduced_output >= 0; }

 private:
  Index most_partials() const { return Index{8} * job_.space.workers(); }

  bool is_expected(const Array& array) const {
    const Index3 strides = numbering(job_.order(job_.shape));
    const Array turned = array.in_order(job_.order);
    for (int axis = 0; axis < 3; ++axis) {
      if (turned.box.extent(axis) > 1 && turned.stride[axis] != strides[axis]) return false;
    }
    return first_address(array) % (shape_.cells[2] * size_of(array.type)) == 0;
  }

  /// The source counts on whole packs, and on threads that begin where they would in the job's own box.
  bool fills_threads(const Box3& box) const {
    const Index3 skipped = box.begin - job_.order(job_.box.begin);
    return skipped[0] % shape_.cells[0] == 0 && skipped[1] % shape_.cells[1] == 0 &&
           box.begin[2] % shape_.cells[2] == 0 && box.end[2] % shape_.cells[2] == 0;
  }

  GridJob job_;
  KernelShape shape_;
  std::shared_ptr<const CudaKernel> kernel_;
  OperationPtr fallback_;
};

}  // namespace

OperationPtr plan_generated(GridJob job, const Program& program, OperationPtr fallback) {
  // The kernel accumulates in floating point, which is exact for narrow integers only.
  if (job.reduced_output >= 0 && !is_float(job.outputs[job.reduced_output]) &&
      size_of(job.outputs[job.reduced_output]) > 2)
    job.reduced_output = -1;
  const Box3 reach = reach_of(program.reads);
  for (int axis = 0; axis < 3; ++axis) {
    if (std::max(-reach.begin[axis], reach.end[axis] - 1) >= job.shape[axis]) return nullptr;
  }
  if (!is_short_enough(program) || !CudaKernel::available()) return nullptr;
  const KernelShape shape = shape_for(job, program);
  std::shared_ptr<const CudaKernel> kernel;
  if (job.space.can_run()) kernel = CudaKernel::build(job, program, kernel_source(job, program, shape));
  return std::make_shared<Generated>(job, shape, kernel, std::move(fallback));
}

}  // namespace tessella::detail
