#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/simd/rows.hpp"
#include "tessella/formula/detail/generate/row_kernel.hpp"
#include "tessella/formula/detail/interpret/row_evaluator.hpp"

// One pass of a generated kernel on the host, which reads the fields where they lie. The interpreter takes the few rows
// that read across a face which does more than copy cells. Everything here is in memory order.
namespace tessella::detail {
namespace {

/// Prefetching runs this far ahead.
constexpr Index bytes_ahead = 4096;

/// Where an array has index 0 of each row. Strides count bytes.
struct RowStarts {
  std::byte* origin;
  Index plane, pitch;

  static RowStarts of(const Array& array) {
    const Index size = size_of(array.type);
    return {static_cast<std::byte*>(array.data) + array.offset({}) * size, array.stride[0] * size,
            array.stride[1] * size};
  }
  std::byte* at(Index z, Index y) const { return origin + z * plane + y * pitch; }
};

class GeneratedRows final : public Operation {
 public:
  GeneratedRows(const GridJob& job, const Program& program, RowKernel kernel)
      : job_(job), kernel_(std::move(kernel)), interpreter_(job, program) {
    for (const GridInput& input : job.inputs) edges_.push_back(input.edges.in_order(job.order));
    const Box3 reach = job.order(reach_of(program.reads));
    steady_ = {-reach.begin[1], job.order(job.shape)[1] - reach.end[1] + 1};
    shared_ = arena_.take(kernel_.shared_bytes());
    scratch_ = arena_.take_each(job.space.workers(), kernel_.scratch_bytes());
    arena_.lend(interpreter_.workspace_bytes());
  }

  void run(const Call& call) const override {
    Call interpreted = call;
    interpreted.workspace = arena_.scratch(call.workspace);
    interpreter_.prepare(interpreted);
    kernel_.prepare(call.uniforms, shared_.in(call.workspace));
    RowStarts arrays[most_inputs + most_outputs];
    const auto starts = [&](const Array& array) { return RowStarts::of(array.in_order(job_.order)); };
    std::ranges::transform(call.out, std::ranges::transform(call.in, arrays, starts).out, starts);
    job_.space.for_tiles("tessella::formula::generated", job_.order(call.out[0].box), interpreter_.tile(),
                         [&](const Box3& tile, int worker) { compute(call, interpreted, arrays, tile, worker); });
  }
  std::string algorithm() const override { return "generated"; }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  /// `arrays` are the inputs, and then the outputs.
  void compute(const Call& call, const Call& interpreted, const RowStarts* arrays, const Box3& tile, int worker) const {
    if (!kernel_.takes(tile.begin[2], tile.end[2])) return interpreter_.compute(interpreted, tile, worker);
    RowKernel::Run run(kernel_, shared_.in(call.workspace), scratch_.in(call.workspace, worker));
    run.streams = worth_streaming(call.out[0].bytes() * call.out.size());
    run.target_pitch = call.out[0].stride[job_.order.logical[1]];
    for (Box3 rows = tile; rows.begin[0] < tile.end[0]; ++rows.begin[0]) {
      rows.end[0] = rows.begin[0] + 1;
      for (rows.begin[1] = tile.begin[1]; rows.begin[1] < tile.end[1]; rows.begin[1] = rows.end[1]) {
        const bool steady = rows.begin[1] >= steady_.first && rows.begin[1] < steady_.second;
        rows.end[1] = steady ? lesser(tile.end[1], steady_.second) : rows.begin[1] + 1;
        if (aim(run, arrays, rows.begin)) {
          run.compute(rows, job_.placement.global(job_.order.inverse()(rows.begin)), call.watch);
        } else {
          interpreter_.compute(interpreted, rows, worker);
        }
      }
    }
    if (run.streams) finish_streaming();
  }

  /// Returns false if some source of this row is no copy of a field's row.
  bool aim(RowKernel::Run& run, const RowStarts* arrays, const Index3& first) const {
    for (std::size_t i = 0; i < kernel_.sources().size(); ++i) {
      const auto [field, plane, row] = kernel_.sources()[i];
      const Ghost z = edges_[field].axes[0].ghost(first[0] + plane);
      const Ghost y = edges_[field].axes[1].ghost(first[1] + row);
      if (!z.plain() || !y.plain()) return false;
      const std::byte* const cells = arrays[field].at(z.index, y.index);
      run.read(i, cells, arrays[field].pitch);
      run.fetch(field, cells + bytes_ahead, arrays[field].pitch);  // a field's last source leads
    }
    for (std::size_t i = 0; i < job_.outputs.size(); ++i)
      run.targets[i] = arrays[edges_.size() + i].at(first[0], first[1]);
    return true;
  }

  GridJob job_;
  RowKernel kernel_;
  RowEvaluator interpreter_;
  std::vector<Edges> edges_;
  std::pair<Index, Index> steady_;  ///< the rows whose reads need no boundary on axis 1
  Arena arena_;
  Arena::Part shared_;
  Arena::Parts scratch_;
};

}  // namespace

OperationPtr plan_generated_rows(const GridJob& job, const Program& program) {
  RowLayout layout{job.order, {}, true};
  for (const GridInput& input : job.inputs) layout.inputs.push_back(input.type);
  std::optional<RowKernel> kernel = RowKernel::plan(job, program, layout);
  GridJob plain = job;
  plain.reduced_output = -1;
  return kernel ? std::make_shared<GeneratedRows>(plain, program, std::move(*kernel)) : nullptr;
}

}  // namespace tessella::detail
