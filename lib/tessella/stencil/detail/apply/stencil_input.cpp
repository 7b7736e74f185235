#include "tessella/stencil/detail/apply/stencil_input.hpp"

#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

Face<long double> face_of(const AxisEdges& axis, bool high, long double constant) {
  const Rule rule = high ? axis.high : axis.low;
  const Index outside = high ? axis.length : -1;
  const Index first = axis.step(outside, rule == Rule::constant ? Rule::nearest : rule);
  const Index step =
      rule == Rule::periodic ? 1 : (rule == Rule::nearest || rule == Rule::constant || axis.length == 1 ? 0 : -1);
  Face<long double> face{step, first - step * outside};
  const double value = high ? axis.high_value : axis.low_value;
  if (rule == Rule::constant) return {face.step, face.image, 0, constant};
  if (rule == Rule::dirichlet) return {face.step, face.image, -1, 2 * value};
  if (rule == Rule::neumann) face.slope = high ? -value : value;
  return face;
}

}  // namespace

void OffsetFault::note(Index3 offsets) noexcept {
  if (!noted_.load(std::memory_order_relaxed) && !noted_.exchange(true)) offsets_ = offsets;
}

void OffsetFault::throw_if_noted(const std::string& label, int rank, int reach) const {
  if (!noted_.load()) return;
  std::string list = text(offsets_[0]);
  for (int axis = 1; axis < rank; ++axis) list += text(", ", offsets_[axis]);
  fail("the stencil '", label, "' reads the offset (", list, "), but its Reach is ", reach,
       "; give apply_stencil a Reach as large as the farthest offset");
}

StencilSource stencil_source(const Space& space, const Array& in, const FaceRules& rules, const Spacing& spacing,
                             Index reach, const Order& order, bool overlaps) {
  const Edges edges = make_edges(rules, in.box.end, spacing);
  if (edges.has(Rule::ignore))
    fail("the boundary 'ignore' is for morphology; a stencil needs a value for each neighbour");
  if (!is_float(in.type) && (edges.has(Rule::dirichlet) || edges.has(Rule::neumann)))
    fail("dirichlet and neumann boundaries need floating-point cells, not ", type_name(in.type));
  StencilSource source{in, {}, nullptr};
  bool settles = true;
  Box3 padded = in.box;
  for (int axis = 3 - in.rank; axis < 3; ++axis) {
    settles &= reach < in.box.end[axis] || reach == 1;
    padded.begin[axis] -= reach;
    padded.end[axis] += reach;
  }
  if (settles && !overlaps && has_rows(in, order)) {
    for (int face = 0; face < 6; ++face)
      source.faces[face / 2][face % 2] = face_of(edges.axes[face / 2], face % 2 == 1, rules[face / 2][face % 2].value);
    return source;
  }
  source.array = packed_array(nullptr, in.type, in.rank, padded, order);
  source.copy = space.allocate("tessella::workspace", source.array.bytes());
  source.array.data = source.copy.get();
  copy_with_ghosts(space, in, edges, source.array);
  return source;
}

Index3 stencil_tile(const Index3& shape, const Index3& wanted, const Index3& span, Index cell_bytes, int workers) {
  if (wanted[2] > 0 || span[0] == 1 || shape[0] == 1) return row_tile(shape, wanted, workers);
  const Index row = even_length(shape[2], 2048);
  // A wide stencil loses more by reading its halo again than by spilling to the next cache.
  const Index rows = greater(cache_bytes() / 2 / ((1 + cell_bytes * span[0]) * row), 16 * (span[1] - 1) + 1);
  return balanced_tile(shape, {shape[0], rows, row}, workers);
}

}  // namespace tessella::detail
