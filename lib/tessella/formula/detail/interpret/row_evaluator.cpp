#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/formula/detail/interpret/evaluator.hpp"
#include "tessella/formula/detail/interpret/row_program.hpp"
#include "tessella/stencil/detail/linear/row_reader.hpp"

// The host's general evaluator: a RowProgram that reads straight from the fields.
namespace tessella::detail {
namespace {

class RowEvaluator final : public GridKernel {
 public:
  RowEvaluator(const GridJob& job, const Program& program)
      : job_(job),
        program_(job, program),
        reader_(job, program.reads, lesser<Index>(program_.longest(), 1024), !program.uses_position()) {}

  void run(const GridCall& call) const override {
    program_.prepare(call.uniforms, call.workspace);
    const auto scratch_of = [&](int worker) {
      return call.workspace + program_.shared_bytes() + worker * worker_bytes();
    };
    for (int worker = 0; reduces() && worker < job_.space.workers(); ++worker) new (scratch_of(worker)) Statistics();
    job_.space.for_tiles("tessella::formula::rows", job_.order(call.out[0].box), reader_.tile(),
                         [&](const Box3& tile, int worker) { compute(call, tile, scratch_of(worker)); });
    for (int worker = 0; reduces() && worker < job_.space.workers(); ++worker)
      call.statistics->merge(*reinterpret_cast<Statistics*>(scratch_of(worker)));
  }
  std::string algorithm() const override { return "general"; }
  std::size_t workspace_bytes() const override {
    return program_.shared_bytes() + worker_bytes() * job_.space.workers();
  }
  bool reduces() const override { return job_.reduced_output >= 0; }

 private:
  /// A worker's statistics come first.
  std::size_t worker_bytes() const { return alignment + reader_.scratch_bytes() + program_.scratch_bytes(); }

  void compute(const GridCall& call, const Box3& tile, std::byte* scratch) const {
    std::byte* own = scratch + alignment + reader_.scratch_bytes();
    const bool streams = worth_streaming(call.out[0].bytes());
    const Order logical = job_.order.inverse();
    void* targets[most_outputs];
    Statistics partial;
    reader_.each_part(
        call, tile, scratch + alignment, program_.begin(call.workspace, own),
        [&](const Index3& first, Index count, std::span<const void*> upcoming) {
          const Index3 cell = logical(first);
          for (std::size_t i = 0; i < call.out.size(); ++i) targets[i] = call.out[i].address(cell);
          program_.compute(call.workspace, own, {cell, count, targets, streams, call.watch, upcoming, &partial});
        });
    if (streams) finish_streaming();
    if (reduces()) reinterpret_cast<Statistics*>(scratch)->merge(partial);
  }

  GridJob job_;
  RowProgram program_;
  RowReader reader_;
};

}  // namespace

GridKernelPtr plan_row_evaluator(const GridJob& job, const Program& program) {
  return std::make_shared<RowEvaluator>(job, program);
}

}  // namespace tessella::detail
