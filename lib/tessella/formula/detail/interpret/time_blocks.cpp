#include "tessella/formula/detail/interpret/time_blocks.hpp"

#include <algorithm>

#include "tessella/core/detail/exec/machine.hpp"

namespace tessella::detail {
namespace {

constexpr Index widest = 8;
/// The host's rings take a row at a time, while its other kernels join short rows.
constexpr Index shortest_row_for_blocks = 64;

/// Whether the planes between the passes can all have one type, and be padded alike.
bool fits_rings(const GridJob& job, const std::vector<Read>& reads) {
  if (reads.empty()) return false;
  const bool wide = reads[0].wide;
  const Index3 width = width_of(reach_of(reads));
  bool fits = std::all_of(reads.begin(), reads.end(), [&](const Read& read) { return read.wide == wide; });
  for (const Type type : job.outputs) fits &= type == real_type(wide);
  for (int axis = 0; axis < 3; ++axis) {
    fits &= width[axis] < job.shape[axis] && width[axis] <= widest;
    for (const GridInput& input : job.inputs) {
      const AxisEdges& edge = input.edges.axes[axis];
      const bool alike = (edge.low == Rule::periodic) == (job.inputs[0].edges.axes[axis].low == Rule::periodic);
      fits &= width[axis] == 0 || (alike && edge.low != Rule::ignore && edge.high != Rule::ignore);
    }
  }
  return fits && width != Index3{};
}

}  // namespace

Order marching_order(const GridJob& job) {
  return job.order(job.shape)[0] == 1 ? job.order.outer_swapped() : job.order;
}

int passes_at_once(const GridJob& job, const std::vector<Read>& reads, const std::vector<int>& successors, int wanted) {
  for (int output = 0; output < std::ssize(job.outputs); ++output) {
    if (std::count(successors.begin(), successors.end(), output) != 1) return 1;
  }
  if (job.space.is_portable() || !fits_rings(job, reads)) return 1;
  if (wanted > 0) return wanted;

  const Order order = marching_order(job);
  const Index3 shape = order(job.box.extents());
  const Index3 width = order(width_of(reach_of(reads)));
  const Index reach = greater(width[0], greater(width[1], width[2]));
  const auto fields = static_cast<Index>(job.inputs.size());
  const auto bytes = static_cast<std::size_t>(volume(shape) * fields * size_of(job.outputs[0]));
  // The cells that are computed twice grow with the passes and the reach, and so does the memory for the planes.
  Index passes = 1;
  if (!job.space.on_device()) {
    // With few threads, memory keeps up with all but the lightest formulas.
    if (worth_streaming(bytes) && shape[2] >= shortest_row_for_blocks && (fields == 1 || job.space.workers() >= 8))
      passes = greater<Index>(1, 4 / reach);
  } else if (bytes >= std::size_t{32} << 20 && reach * fields <= 2) {
    passes = reach * fields == 1 && !has_corners(reads) ? 4 : 2;
  }
  if (shape[0] == 1) return static_cast<int>(passes);
  // A march begins and ends with planes that give no result.
  return static_cast<int>(std::clamp<Index>(shape[0] / (8 * greater<Index>(1, width[0])), 1, passes));
}

}  // namespace tessella::detail
