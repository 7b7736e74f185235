#include "tessella/formula/detail/interpret/row_evaluator.hpp"

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/simd/rows.hpp"

namespace tessella::detail {

RowEvaluator::RowEvaluator(const GridJob& job, const Program& program)
    : job_(job),
      program_(job, program),
      reader_(job, program.reads, lesser<Index>(program_.longest(), 1024), !program.uses_position()) {
  shared_ = arena_.take(program_.shared_bytes());
  statistics_ = arena_.take_each(job.space.workers(), sizeof(Statistics));
  rows_ = arena_.take_each(job.space.workers(), reader_.scratch_bytes());
  registers_ = arena_.take_each(job.space.workers(), program_.scratch_bytes());
}

void RowEvaluator::run(const Call& call) const {
  prepare(call);
  const int reducers = reduces() ? job_.space.workers() : 0;
  for (int worker = 0; worker < reducers; ++worker) new (statistics_.in(call.workspace, worker)) Statistics();
  job_.space.for_tiles("tessella::formula::rows", job_.order(call.out[0].box), reader_.tile(),
                       [&](const Box3& cells, int worker) { compute(call, cells, worker); });
  for (int worker = 0; worker < reducers; ++worker)
    call.statistics->merge(*statistics_.in<Statistics>(call.workspace, worker));
}

void RowEvaluator::compute(const Call& call, const Box3& cells, int worker) const {
  std::byte* shared = shared_.in(call.workspace);
  std::byte* own = registers_.in(call.workspace, worker);
  const bool streams = worth_streaming(call.out[0].bytes());
  const Order logical = job_.order.inverse();
  void* targets[most_outputs];
  Statistics partial;
  reader_.each_part(call, cells, rows_.in(call.workspace, worker), program_.begin(shared, own),
                    [&](const Index3& first, Index count, std::span<const void*> upcoming) {
                      const Index3 cell = logical(first);
                      for (std::size_t i = 0; i < call.out.size(); ++i) targets[i] = call.out[i].address(cell);
                      program_.compute(shared, own, {cell, count, targets, streams, call.watch, upcoming, &partial});
                    });
  if (streams) finish_streaming();
  if (reduces()) statistics_.in<Statistics>(call.workspace, worker)->merge(partial);
}

}  // namespace tessella::detail
