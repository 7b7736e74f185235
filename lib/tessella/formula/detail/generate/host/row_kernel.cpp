#include "tessella/formula/detail/generate/host/row_kernel.hpp"

#include <algorithm>

#include "tessella/formula/detail/generate/host/host_kernel.hpp"
#include "tessella/formula/detail/generate/source_writer.hpp"
#include "tessella/stencil/detail/linear/row_reader.hpp"

namespace tessella::detail {
namespace {

constexpr Index fewest_lanes = 4;
constexpr Index line_bytes = 64;

bool has_float64(const GridJob& job, const Program& program) {
  return std::ranges::any_of(program.instructions, &Instruction::wide) ||
         std::ranges::any_of(program.reads, &Read::wide) || std::ranges::any_of(program.outputs, &Output::wide) ||
         std::ranges::count(job.outputs, Type::float64) > 0;
}

}  // namespace

std::optional<RowKernel> RowKernel::plan(const GridJob& job, const Program& program, RowLayout layout) {
  if (!std::ranges::all_of(job.outputs, is_float) || !is_short_enough(program) || host_compiler_program().empty())
    return std::nullopt;
  RowKernel kernel;
  const Box3 reach = layout.has_faces ? layout.order(reach_of(program.reads)) : no_reach;
  kernel.before_ = -reach.begin[2];
  kernel.after_ = reach.end[2] - 1;
  kernel.length_ = layout.order(job.shape)[2];
  layout.lanes = host_vector_bytes() / (has_float64(job, program) ? 8 : 4);
  while (layout.lanes > 0 && layout.lanes + kernel.before_ + kernel.after_ > layout.order(job.box).extent(2))
    layout.lanes /= 2;
  if (layout.lanes < fewest_lanes || layout.lanes <= greater(kernel.before_, kernel.after_)) return std::nullopt;

  RowCode code = row_code(job, program, layout);
  if (job.sources != nullptr) {
    job.sources->push_back(code.source);
  } else if (job.space.can_run()) {
    kernel.function_ = load_host_kernel(code.source);
  }
  kernel.sources_ = std::move(code.sources);
  kernel.ghost_numbers_ = std::move(code.ghost_numbers);
  kernel.uniforms_ = program.uniforms.size();
  kernel.inputs_ = job.inputs.size();
  kernel.lanes_ = layout.lanes;
  kernel.row_axis_ = layout.order.logical[2];
  // A core gathers only a few partly written cache lines at a time.
  if (job.outputs.size() <= 4 ||
      std::ranges::all_of(job.outputs, [&](Type type) { return layout.lanes * size_of(type) == line_bytes; }))
    kernel.streamed_ = job.outputs;
  return kernel;
}

bool RowKernel::takes(Index begin, Index end) const {
  const bool clear_of_faces =
      (before_ == 0 || begin == 0 || begin >= before_) && (after_ == 0 || end == length_ || end <= length_ - after_);
  return clear_of_faces && end - begin >= lanes_ + before_ + after_;
}

void RowKernel::prepare(const double* uniforms, std::byte* shared) const {
  auto* const doubles = reinterpret_cast<double*>(shared);
  std::ranges::copy(ghost_numbers_, std::copy_n(uniforms, uniforms_, doubles));
  std::transform(doubles, doubles + numbers(), reinterpret_cast<float*>(doubles + numbers()),
                 [](double value) { return static_cast<float>(value); });
}

RowKernel::Run::Run(const RowKernel& kernel, const std::byte* shared, std::byte* scratch)
    : kernel_(kernel),
      doubles_(reinterpret_cast<const double*>(shared)),
      sources_(reinterpret_cast<const void**>(scratch)),
      pitches_(reinterpret_cast<long long*>(sources_ + kernel.addresses())) {}

/// A cache line that is streamed only in part costs far more than one that is stored. So these are the cells of each
/// row that fill lines in all outputs, and leave enough at either end for a call of their own; or none.
std::pair<Index, Index> RowKernel::Run::streamed_part(Index begin, Index end) const {
  if (!streams || kernel_.streamed_.empty()) return {end, end};
  const auto beyond_line = [&](std::size_t output, Index x) {
    const Index size = size_of(kernel_.streamed_[output]);
    return (reinterpret_cast<Index>(targets[output]) + x * size) % line_bytes / size;
  };
  const Index margin = kernel_.lanes_ + kernel_.before_ + kernel_.after_;
  const Index line = line_bytes / size_of(kernel_.streamed_[0]);
  const Index low = beyond_line(0, begin) == 0 ? begin : begin + margin + line - beyond_line(0, begin + margin);
  const Index high = beyond_line(0, end) == 0 ? end : end - margin - beyond_line(0, end - margin);
  bool fills = high - low >= margin;
  for (std::size_t i = 0; i < kernel_.streamed_.size(); ++i)
    fills &= beyond_line(i, low) + beyond_line(i, high) + beyond_line(i, low + target_pitch) == 0;
  return fills ? std::pair(low, high) : std::pair(end, end);
}

void RowKernel::Run::compute(const Box3& cells, Index3 global, const Watch& watch) {
  global[kernel_.row_axis_] -= cells.begin[2];
  const auto [low, high] = streamed_part(cells.begin[2], cells.end[2]);
  unsigned non_finite = 0;
  const auto call = [&](Index begin, Index end, bool streamed) {
    if (begin == end) return;
    non_finite |= reinterpret_cast<RowsFunction>(kernel_.function_.get())(
        {.sources = sources_,
         .pitches = pitches_,
         .targets = targets,
         .target_pitch = target_pitch,
         .doubles = doubles_,
         .floats = reinterpret_cast<const float*>(doubles_ + kernel_.numbers()),
         .rows = cells.extent(1),
         .begin = begin,
         .end = end,
         .length = kernel_.length_,
         .global = {global[0], global[1], global[2]},
         .pace = ceil_div(kernel_.lanes_, sharing),
         .streams = streamed});
  };
  call(low, high, true);
  call(cells.begin[2], low, false);
  call(high, cells.end[2], false);
  for (std::size_t output = 0; non_finite != 0 && watch.first != nullptr; ++output, non_finite >>= 1) {
    if (non_finite % 2 == 1) note_non_finite(watch, output);
  }
}

}  // namespace tessella::detail
