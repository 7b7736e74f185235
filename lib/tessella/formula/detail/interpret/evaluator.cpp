#include "tessella/formula/detail/interpret/evaluator.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "tessella/formula/detail/generate/generated.hpp"

namespace tessella::detail {
namespace {

GridKernelPtr built_in_kernel(const GridJob& job, const Program& program, FormulaPath path) {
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
  return plan_row_evaluator(job, program);
}

GridKernelPtr choose_kernel(const GridJob& job, const Program& program, FormulaPath path, double calls,
                            const TimeBlock& block, std::string& warning) {
  if (block.passes > 1 && !job.space.on_device()) return plan_blocked_rows(job, program, block);
  if (!job.space.on_device() && path == FormulaPath::automatic && calls > 1 && rings_serve_one_pass(job, program.reads))
    return plan_blocked_rows(job, program, {1, std::vector(job.inputs.size(), -1)});
  // Compiling takes a fraction of a second, once for each formula and machine.
  const auto cells = static_cast<double>(volume(job.shape));
  const bool pays = cells >= 0x1p26 || calls >= 1000 || cells * calls >= 0x1p28;
  const bool generates =
      job.space.on_device() && (path == FormulaPath::generated || (path == FormulaPath::automatic && pays));
  const GridKernelPtr built_in = block.passes > 1 ? nullptr : built_in_kernel(job, program, path);
  GridKernelPtr generated;
  try {
    if (generates)
      generated = block.passes > 1 ? plan_blocked_kernel(job, program, block) : plan_generated(job, program, built_in);
  } catch (const GenerationError& error) {
    warning = error.what();
  }
  return generated ? generated : built_in;
}

}  // namespace

Evaluator::Evaluator(const GridJob& job, Graph graph, const std::vector<Root>& roots, FormulaPath path, double calls,
                     const TimeBlock& block)
    : space_(job.space),
      graph_(std::move(graph)),
      program_(compile(graph_, roots)),
      kernel_(choose_kernel(job, program_, path, calls, block, warning_)),
      uniforms_(program_.uniforms.size()) {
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

void Evaluator::run(GridCall call, const ScalarValues& scalars) {
  if (!sent_ || varies_) refresh_uniforms(scalars);
  call.uniforms = device_uniforms_ ? reinterpret_cast<const double*>(device_uniforms_.get()) : uniforms_.data();
  kernel_->run(call);
}

}  // namespace tessella::detail
