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

/// Whether to compute the cells beside faces whose values vary apart from the rest. That takes copies and launches.
bool pays_to_cut(const GridJob& job, const Program& all, const Program& regular) {
  const auto cost = [](const Program& program) {
    double total = 0;
    for (const Instruction& instruction : program.instructions) total += cost_of(instruction.op);
    return total;
  };
  const double extra = cost(all) - cost(regular);
  return extra > (job.space.on_device() ? 16 : 0) &&
         extra * static_cast<double>(volume(job.shape)) >= (job.space.on_device() ? 0x1p28 : 0x1p17);
}

/// Whether to compute the planes with a point source apart from the rest.
bool pays_to_part_planes(const GridJob& job) {
  const int axis = outermost_axis(job.placement.whole, job.order);
  return axis == outermost_axis(job.shape, job.order) && job.box.extent(axis) < job.box.size() &&
         job.box.size() >= (job.space.on_device() ? Index{1} << 22 : Index{1} << 14);
}

std::vector<int> source_nodes_on(const Graph& graph, int axis) {
  std::vector<int> nodes;
  for (int id = 0; id < graph.size(); ++id) {
    if (graph[id].op == Op::source && graph[id].number == axis)
      nodes.insert(nodes.end(), graph[id].operands.begin() + 1, graph[id].operands.end());
  }
  return nodes;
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

OperationPtr Evaluator::plan_piece(const GridJob& whole, const Piece& piece, const EvaluatorOptions& options) {
  const GridJob job = on_piece(whole, piece);
  const auto kernel = [&](const Program& program) { return choose_kernel(job, program, options, warning_); };
  if (options.regular && intersection(*options.regular, piece.out) != piece.out) return kernel(program_);
  if (source_nodes_.empty()) return kernel(options.regular ? regular_program_ : program_);
  if (piece.gathered || options.block.passes > 1 || !pays_to_part_planes(job)) return kernel(program_);
  return plan_source_planes(job, kernel(regular_program_), kernel(program_), source_planes_);
}

std::vector<OperationPtr> Evaluator::plan_pieces(const Communicator& comm, GridJob job, std::span<const Piece> pieces,
                                                 const EvaluatorOptions& options) {
  if (space_.can_run() && !comm.alone() && pays_to_generate(job, options)) {
    std::vector<std::string> sources;
    job.sources = &sources;
    for (const Piece& piece : pieces) plan_piece(job, piece, options);
    job.sources = nullptr;
    compile_together(
        comm, [&] { return space_.on_device() ? CudaKernel::compiler(space_) : host_compiler(); }, sources);
  }
  std::vector<OperationPtr> kernels;
  for (const Piece& piece : pieces) {
    const GridJob own = on_piece(job, piece);
    const OperationPtr kernel = plan_piece(job, piece, options);
    kernels.push_back(options.in_slabs ? plan_in_slabs(own, kernel, options.passed_on) : kernel);
  }
  return kernels;
}

Evaluator::Evaluator(const Distribution& grid, const GridJob& job, Graph graph, const std::vector<Root>& roots,
                     const EvaluatorOptions& options)
    : space_(job.space),
      graph_(std::move(graph)),
      program_(compile(graph_, roots)),
      source_nodes_(source_nodes_on(graph_, outermost_axis(job.shape, job.order))) {
  if (options.regular || !source_nodes_.empty()) {
    regular_program_ = compile(graph_, roots, Coverage::regular, program_.uniforms);
    program_.uniforms = regular_program_.uniforms;
    program_.unit_signs = regular_program_.unit_signs;
  }
  uniforms_.resize(program_.uniforms.size());
  const bool cuts = options.regular && pays_to_cut(job, program_, regular_program_);
  const auto plan = [&](std::span<const Piece> pieces, std::span<const Array> /*outputs*/) {
    return plan_pieces(grid.comm(), job, pieces, options);
  };
  kernel_ = plan_local(grid, grid,
                       {3,
                        halo_inputs(job, graph_, options),
                        options.in_slabs ? std::vector<Type>() : job.outputs,
                        plan,
                        {},
                        cuts ? options.regular : std::nullopt});
  varies_ = std::any_of(program_.uniforms.begin(), program_.uniforms.end(),
                        [&](int node) { return graph_[node].varies != Varies::never; });
  if (space_.on_device()) device_uniforms_ = space_.allocate("tessella::uniforms", uniforms_.size() * sizeof(double));
}

void Evaluator::refresh_uniforms(const ScalarValues& scalars) {
  graph_.evaluate(scalars, node_values_);
  source_planes_->clear();
  for (const int node : source_nodes_) {
    // NaN fills every cell, which the planes of any source show too.
    source_planes_->insert(is_nan(node_values_[node]) ? 0 : static_cast<Index>(node_values_[node]));
  }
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
