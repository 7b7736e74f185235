#include "tessella/stencil/detail/apply/stencil_input.hpp"

#include <algorithm>

#include "tessella/arrays/detail/copy/copy.hpp"
#include "tessella/core/detail/exec/machine.hpp"
#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

/// `given` has all the digits of a constant. Beyond a face with ghosts, each index leads to itself.
Face<long double> face_of(const AxisEdges& axis, bool high, const FaceRule& given) {
  if (given.rule == Rule::ghosts) return {};
  const FaceImage image = axis.image(high);
  const auto [factor, shift, slope] = axis.map(high);
  return {image.step, image.offset, factor, given.rule == Rule::constant ? given.value : shift, high ? -slope : slope};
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
  const GhostCells ghosts(rules, in);
  const Box3& inner = ghosts.interior();
  const Edges edges = make_edges(rules, inner.extents(), spacing);
  if (edges.has(Rule::ignore))
    fail("the boundary 'ignore' is for morphology; a stencil needs a value for each neighbour");
  if (!is_float(in.type) && has_face_law(rules))
    fail("dirichlet, neumann and robin boundaries need floating-point cells, not ", type_name(in.type));
  const Index3 width{in.rank > 2 ? reach : 0, in.rank > 1 ? reach : 0, reach};
  ghosts.require_reach(widened(no_reach, width));
  StencilSource source{in, {}, nullptr};
  // A Robin face's factor changes with the depth.
  bool settles = !overlaps && has_rows(in, order) && (reach <= 1 || !edges.has(Rule::robin));
  for (int axis = 0; axis < 3; ++axis) settles &= width[axis] < inner.extent(axis) || (reach == 1 && !ghosts.any());
  if (settles) {
    for (int face = 0; face < 6; ++face)
      source.faces[face / 2][face % 2] = face_of(edges.axes[face / 2], face % 2 == 1, rules[face / 2][face % 2]);
  } else {
    source.array = packed_array(nullptr, in.type, in.rank, widened(inner, width), order);
    source.copy = space.allocate("tessella::workspace", source.array.bytes());
    source.array.data = source.copy.get();
    copy_with_ghosts(space, in, make_edges(without_ghosts(rules), in.box.end, spacing), source.array);
  }
  source.array = source.array.moved_to(source.array.box.begin - inner.begin);
  return source;
}

void narrow_to_interior(std::span<const Array> inputs, std::span<const FaceRules> rules, std::span<Array> outputs) {
  const GhostCells first(rules[0], inputs[0]);
  for (Array& output : outputs) {
    const auto same = std::ranges::find(inputs, output.box, &Array::box);
    if (same == inputs.end()) {
      output = first.interior_of(output).moved_to({});
    } else {
      output = output.piece(GhostCells(rules[same - inputs.begin()], *same).interior());
    }
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (const Array& output : outputs)
      require_same_shape(inputs[i].piece(GhostCells(rules[i], inputs[i]).interior()), output);
  }
}

Index3 stencil_tile(const Index3& shape, const Index3& wanted, const Index3& span, Index cell_bytes, int workers) {
  if (wanted[2] > 0 || span[0] == 1 || shape[0] == 1) return row_tile(shape, wanted, workers);
  const Index row = even_length(shape[2], 2048);
  // A wide stencil loses more by reading its halo again than by spilling to the next cache.
  const Index rows = greater(cache_bytes() / 2 / ((1 + cell_bytes * span[0]) * row), 16 * (span[1] - 1) + 1);
  return balanced_tile(shape, {shape[0], rows, row}, workers);
}

}  // namespace tessella::detail
