#include "tessella/formula/detail/generated.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "tessella/core/tiles.hpp"
#include "tessella/formula/detail/evaluator.hpp"

namespace tessella::detail {
namespace {

/// Beyond this, compiling takes longer than it can save.
constexpr std::size_t most_operations = 1500;

KernelShape shape_for(const GridJob& job, const Program& program) {
  const Index3 lengths = job.order(job.shape);
  int widest = 1;
  for (const GridInput& input : job.inputs) widest = std::max(widest, size_of(input.type));
  for (const Type type : job.outputs) widest = std::max(widest, size_of(type));
  const Index pack = widest == 8 ? 2 : 4;

  // A thread takes a pack and a few planes, fewer the more it has to keep in registers.
  KernelShape shape{{1, 1, 1}, {1, 1, 1}};
  const std::size_t work = program.instructions.size() + program.terms.size();
  if (volume(lengths) >= Index{4096} * job.space.workers() && work <= 200) {
    if (lengths[2] % pack == 0) shape.cells[2] = pack;
    const Index rows = (program.reads.size() > 12 || work > 40 || reach_of(program.reads) == no_reach ? 2 : 4) *
                       (shape.cells[2] == 1 ? 2 : 1);
    shape.cells[0] = std::min<Index>({rows, lengths[0], 4});
    shape.cells[1] = std::min(rows / shape.cells[0], lengths[1]);
  }
  const Index3 threads = Tiles<3>({{}, lengths}, shape.cells).counts();
  const Index3 tile = job.order(job.tile);
  shape.threads[2] =
      tile[2] > 0 ? ceil_div(tile[2], shape.cells[2]) : (threads[1] == 1 ? 256 : (program.reads.size() > 12 ? 32 : 64));
  shape.threads[2] = std::min<Index>({shape.threads[2], threads[2], 256});
  shape.threads[1] =
      std::min({tile[2] > 0 ? ceil_div(tile[1], shape.cells[1]) : 256, threads[1], 256 / shape.threads[2]});
  shape.threads[0] = std::min<Index>(
      {tile[2] > 0 ? ceil_div(tile[0], shape.cells[0]) : 64, threads[0], 256 / volume(shape.threads), 64});
  return shape;
}

class Generated final : public GridKernel {
 public:
  Generated(GridJob job, const KernelShape& shape, std::shared_ptr<const RuntimeKernel> kernel, GridKernelPtr fallback)
      : job_(std::move(job)), shape_(shape), kernel_(std::move(kernel)), fallback_(std::move(fallback)) {}

  void run(const GridCall& call) const override {
    const Box3 box = job_.order(call.out[0].box);
    const Index3 blocks = Tiles<3>({{}, Tiles<3>(box, shape_.cells).counts()}, shape_.threads).counts();
    const auto suits = [&](const Array& array) { return is_expected(array); };
    if (volume(blocks) >= Index{1} << 31 || !std::all_of(call.in.begin(), call.in.end(), suits) ||
        !std::all_of(call.out.begin(), call.out.end(), suits) || !fills_threads(box)) {
      return fallback_->run(call);
    }
    std::uint64_t words[11 + 7 * most_inputs + most_outputs];
    std::uint64_t* word = words;
    const auto put = [&](auto value) { *word++ = std::bit_cast<std::uint64_t>(value); };
    for (const Index3& corner : {box.begin, box.end}) std::for_each_n(corner.values, 3, put);
    put(blocks[2]);
    put(blocks[1]);
    put(call.uniforms);
    put(call.watch.first);
    put(call.watch.tick);
    for (const Array& array : call.in) put(first_address(array));
    if (call.in.empty()) put(Index{0});
    for (const Array& array : call.out) put(first_address(array));
    for (const GridInput& input : job_.inputs) {
      for (const int axis : job_.order.logical) {
        put(input.edges.axes[axis].low_value);
        put(input.edges.axes[axis].high_value);
      }
    }
    kernel_->launch(job_.space, volume(blocks), shape_.threads, words);
  }
  std::string algorithm() const override { return "generated"; }

 private:
  static Index first_address(const Array& array) {
    return reinterpret_cast<Index>(array.data) + array.offset({}) * size_of(array.type);
  }

  bool is_expected(const Array& array) const {
    const Index3 strides = numbering(job_.order(job_.shape));
    const Array turned = array.in_order(job_.order);
    for (int axis = 0; axis < 3; ++axis) {
      if (turned.box.extent(axis) > 1 && turned.stride[axis] != strides[axis]) return false;
    }
    return first_address(array) % (shape_.cells[2] * size_of(array.type)) == 0;
  }

  /// The source counts on whole packs, and in a whole grid on threads that begin at multiples of their cells.
  bool fills_threads(const Box3& box) const {
    return (job_.piece || (box.begin[0] % shape_.cells[0] == 0 && box.begin[1] % shape_.cells[1] == 0)) &&
           box.begin[2] % shape_.cells[2] == 0 && box.end[2] % shape_.cells[2] == 0;
  }

  GridJob job_;
  KernelShape shape_;
  std::shared_ptr<const RuntimeKernel> kernel_;
  GridKernelPtr fallback_;
};

}  // namespace

GridKernelPtr plan_generated(const GridJob& job, const Program& program, GridKernelPtr fallback) {
  const Box3 reach = reach_of(program.reads);
  for (int axis = 0; axis < 3; ++axis) {
    if (std::max(-reach.begin[axis], reach.end[axis] - 1) >= job.shape[axis]) return nullptr;
  }
  if (program.instructions.size() + program.terms.size() > most_operations || !RuntimeKernel::available() ||
      std::any_of(job.inputs.begin(), job.inputs.end(),
                  [&](const GridInput& input) { return input.edges.axes[job.order.logical[2]].low == Rule::exists; })) {
    return nullptr;
  }
  const KernelShape shape = shape_for(job, program);
  std::shared_ptr<const RuntimeKernel> kernel;
  if (job.space.can_run()) {
    kernel = RuntimeKernel::build(job.space, kernel_source(job, program, shape));
    if (!kernel) return nullptr;
  }
  return std::make_shared<Generated>(job, shape, kernel, std::move(fallback));
}

}  // namespace tessella::detail
