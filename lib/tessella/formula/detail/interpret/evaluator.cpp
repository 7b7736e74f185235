#include "tessella/formula/detail/interpret/evaluator.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "tessella/distributed/detail/executor.hpp"
#include "tessella/formula/detail/generate/generated.hpp"
#include "tessella/formula/detail/generate/host/host_kernel.hpp"
#include "tessella/formula/detail/generate/host/row_kernel.hpp"
#include "tessella/formula/detail/interpret/row_evaluator.hpp"

namespace tessella::detail {
namespace {

OperationPtr built_in_kernel(const GridJob& job, const Program& program, FormulaPath path) {
  // Only the host's general evaluator reduces, which does not pay for a sum of neighbours.
  const bool reduces = job.reduced_output >= 0 && !job.space.on_device() && reach_of(program.reads) == no_reach;
  if (program.is_linear() && path != FormulaPath::general && !reduces) {
    std::vector<Read> reads;
    reads.reserve(program.terms.size());
    for (const Operand& term : program.terms) reads.push_back(program.reads[term.number]);
    return plan_linear(job, reads, program.instructions[0].sum);
  }
  if constexpr (has_device) {
    if (job.space.on_device()) return plan_pack_evaluator(job, program);
  }
  return std::make_shared<RowEvaluator>(job, program);
}

/// Compiling takes a fraction of a second, once for each formula and machine. All ranks decide alike.
bool pays_to_generate(const GridJob& job, const EvaluatorOptions& options) {
  const auto cells = static_cast<double>(volume(job.placement.whole));
  const bool pays = job.space.on_device() ? cells >= 0x1p26 || options.calls >= 1000 || cells * options.calls >= 0x1p28
                                          : cells * options.sure_calls >= 0x1p28;
  return !job.space.is_portable() &&
         (options.path == FormulaPath::generated || (options.path == FormulaPath::automatic && pays));
}

/// Null if there is no compiler, or the program does not suit.
OperationPtr generated_kernel(const GridJob& job, const Program& program, const TimeBlock& block,
                              const OperationPtr& built_in) {
  if (job.space.on_device())
    return block.passes > 1 ? plan_blocked_kernel(job, program, block) : plan_generated(job, program, built_in);
  if (block.passes > 1) return plan_blocked_rows(job, program, block, true);
  // To reduce in the same pass saves a pointwise formula more than compiling does.
  return built_in->reduces() && reach_of(program.reads) == no_reach ? nullptr : plan_generated_rows(job, program);
}

OperationPtr choose_kernel(const GridJob& job, const Program& program, const EvaluatorOptions& options,
                           std::string& warning) {
  const FormulaPath path = job.space.is_portable() ? FormulaPath::general : options.path;
  const TimeBlock& block = options.block;
  OperationPtr built_in;
  if (!job.space.on_device() && block.passes > 1) {
    built_in = plan_blocked_rows(job, program, block, false);
  } else if (block.passes == 1) {
    built_in = built_in_kernel(job, program, path);
  }
  OperationPtr generated;
  try {
    if (pays_to_generate(job, options)) generated = generated_kernel(job, program, block, built_in);
  } catch (const GenerationError& error) {
    warning = error.what();
  }
  return generated ? generated : built_in;
}

/// Passes that are taken at once read through each other, so each input then has the halo of all.
std::vector<HaloInput> halo_inputs(const GridJob& job, const Graph& graph, const EvaluatorOptions& options) {
  const Index passes = options.block.passes;
  std::vector<HaloInput> inputs;
  for (const GridInput& input : job.inputs) {
    const std::vector<Read> reads = graph.reads(passes > 1 ? -1 : static_cast<int>(inputs.size()));
    const Index3 width = width_of(reach_of(reads));
    inputs.push_back({input.type, halo_of({passes * width[0], passes * width[1], passes * width[2]}, input.edges,
                                          passes > 1 || has_corners(reads))});
  }
  if (options.passed_on) inputs.push_back({*options.passed_on, {}});
  return inputs;
}

GridJob on_piece(GridJob job, const Piece& piece) {
  job.order = piece.order;
  job.shape = piece.shape;
  job.box = piece.box();
  job.placement = piece.placement;
  if (piece.gathered) job.tile = {};
  for (GridInput& input : job.inputs) {
    for (int axis = 0; axis < 3; ++axis) input.edges.axes[axis].length = piece.shape[axis];
  }
  return job;
}

}  // namespace

std::vector<OperationPtr> Evaluator::plan_pieces(const Communicator& comm, GridJob job, std::span<const Piece> pieces,
                                                 const EvaluatorOptions& options) {
  if (space_.can_run() && !comm.alone() && pays_to_generate(job, options)) {
    std::vector<std::string> sources;
    job.sources = &sources;
    for (const Piece& piece : pieces) choose_kernel(on_piece(job, piece), program_, options, warning_);
    job.sources = nullptr;
    compile_together(
        comm, [&] { return space_.on_device() ? CudaKernel::compiler(space_) : host_compiler(); }, sources);
  }
  std::vector<OperationPtr> kernels;
  for (const Piece& piece : pieces) {
    const GridJob own = on_piece(job, piece);
    const OperationPtr kernel = choose_kernel(own, program_, options, warning_);
    kernels.push_back(options.in_slabs ? plan_in_slabs(own, kernel, options.passed_on) : kernel);
  }
  return kernels;
}

Evaluator::Evaluator(const Distribution& grid, const GridJob& job, Graph graph, const std::vector<Root>& roots,
                     const EvaluatorOptions& options)
    : space_(job.space),
      graph_(std::move(graph)),
      program_(compile(graph_, roots)),
      uniforms_(program_.uniforms.size()) {
  const auto plan = [&](std::span<const Piece> pieces, std::span<const Array> /*outputs*/) {
    return plan_pieces(grid.comm(), job, pieces, options);
  };
  kernel_ = plan_local(
      grid, grid, {3, halo_inputs(job, graph_, options), options.in_slabs ? std::vector<Type>() : job.outputs, plan});
  varies_ = std::any_of(program_.uniforms.begin(), program_.uniforms.end(),
                        [&](int node) { return graph_[node].varies != Varies::never; });
  if (space_.on_device()) device_uniforms_ = space_.allocate("tessella::uniforms", uniforms_.size() * sizeof(double));
}

void Evaluator::refresh_uniforms(const ScalarValues& scalars) {
  graph_.evaluate(scalars, node_values_);
  UniformChanges changes;
  const auto flush = [&] {
    if constexpr (has_device) {
      if (changes.count > 0) change_uniforms(space_, reinterpret_cast<double*>(device_uniforms_.get()), changes);
    }
    changes.count = 0;
  };
  for (std::size_t i = 0; i < uniforms_.size(); ++i) {
    const double value = node_values_[program_.uniforms[i]];
    if (std::bit_cast<std::uint64_t>(std::exchange(uniforms_[i], value)) == std::bit_cast<std::uint64_t>(value))
      continue;
    if (!sent_ || !device_uniforms_) continue;
    changes.places[changes.count] = static_cast<int>(i);
    changes.values[changes.count] = value;
    if (++changes.count == UniformChanges::capacity) flush();
  }
  flush();
  if (!sent_ && device_uniforms_)
    space_.upload(device_uniforms_.get(), uniforms_.data(), uniforms_.size() * sizeof(double));
  sent_ = true;
}

void Evaluator::run(Call call, const ScalarValues& scalars) {
  if (!sent_ || varies_) refresh_uniforms(scalars);
  call.uniforms = device_uniforms_ ? reinterpret_cast<const double*>(device_uniforms_.get()) : uniforms_.data();
  kernel_->run(call);
}

}  // namespace tessella::detail
