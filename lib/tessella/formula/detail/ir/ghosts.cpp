#include "tessella/formula/detail/ir/ghosts.hpp"

#include "tessella/core/detail/text.hpp"

namespace tessella::detail {
namespace {

int face_index(Graph& graph, const Grid& grid, int axis, int side) {
  return graph.constant(side == 0 ? -0.5 : static_cast<double>(grid.shape[axis]) - 0.5);
}

void require_one_reflection(const Grid& grid, const FaceRules& rules, int axis, Index offset) {
  const AxisEdges edges = make_edges(rules, grid.shape).axes[axis];
  const Index farthest = edges.image(offset > 0)(offset > 0 ? edges.length - 1 + offset : offset);
  if (offset != 0 && (farthest < 0 || farthest >= edges.length))
    fail("beside a face whose value varies, an offset along ", "zyx"[axis], " cannot pass the whole axis");
}

/// A read on one axis. This is AxisEdges::ghost, as nodes, for one reflection.
class Crossing {
 public:
  Crossing(Graph& graph, const Grid& grid, const FaceRules& rules, int axis, Index offset)
      : face(rules[axis][offset > 0 ? 1 : 0]),
        index(graph.index(axis)),
        folded(index),
        graph_(graph),
        is_high_(offset > 0) {
    if (offset == 0) return;
    FaceRules with_ones = rules;
    with_ones[axis][is_high_ ? 1 : 0].value = 1;
    edges_ = make_edges(with_ones, grid.shape, grid.spacing).axes[axis];
    const FaceImage image = edges_.image(is_high_);
    const int own = index;
    index = graph.apply(Op::add, own, number(offset));
    is_beyond = is_high_ ? graph.apply(Op::less_equal, number(edges_.length - offset), own)
                         : graph.apply(Op::less, own, number(-offset));
    const int inside = graph.apply(Op::add, number(image.offset), graph.apply(Op::multiply, number(image.step), index));
    folded = graph.apply(Op::where, is_beyond, inside, index);
    distance_ = std::abs(offset) == 1 ? number(1) : graph.apply(Op::abs, graph.apply(Op::subtract, index, inside));
  }

  /// What the ghost has of its image.
  int factor() const {
    if (face.rule != Rule::robin) return graph_.constant(edges_.map(is_high_).factor);
    return graph_.apply(Op::divide, robin(Op::subtract), robin(Op::add));
  }
  /// What it has of the face's value.
  int weight() const {
    const int by_distance = graph_.apply(Op::multiply, graph_.constant(edges_.value(is_high_)), distance_);
    if (face.rule == Rule::neumann) return by_distance;
    if (face.rule != Rule::robin) return graph_.constant(edges_.map(is_high_).shift);
    return graph_.apply(Op::divide, graph_.apply(Op::multiply, number(2), by_distance), robin(Op::add));
  }

  FaceRule face;
  int index;           ///< of the cell that is read
  int folded;          ///< that of its image, where it is a ghost
  int is_beyond = -1;  ///< -1 without an offset

 private:
  int number(Index whole) const { return graph_.constant(static_cast<double>(whole)); }
  int robin(Op op) const {
    const double held = edges_.weight(is_high_);
    return graph_.apply(op, graph_.constant(1 - held), graph_.apply(Op::multiply, graph_.constant(held), distance_));
  }

  Graph& graph_;
  bool is_high_;
  AxisEdges edges_;
  int distance_ = -1;
};

}  // namespace

int value_beside_face(Graph& graph, const Grid& grid, int axis, int side, int value) {
  std::array indices{graph.index(0), graph.index(1), graph.index(2)};
  indices.at(axis) = face_index(graph, grid, axis, side);
  return graph.with_indices(value, indices);
}

std::optional<int> ghost_correction(Graph& graph, const Grid& grid, const FaceRules& rules, const Index3& offset,
                                    const FaceValues& values) {
  const auto varies = [&](int axis) {
    return offset[axis] != 0 && rules[axis][offset[axis] > 0 ? 1 : 0].formula != nullptr;
  };
  const bool crosses = varies(0) || varies(1) || varies(2);
  for (int axis = 0; axis < 3; ++axis) {
    if (crosses || rules[axis][0].formula != nullptr || rules[axis][1].formula != nullptr)
      require_one_reflection(grid, rules, axis, offset[axis]);
  }
  if (!crosses) return std::nullopt;
  const std::array<Crossing, 3> axes{
      {{graph, grid, rules, 0, offset[0]}, {graph, grid, rules, 1, offset[1]}, {graph, grid, rules, 2, offset[2]}}};
  // The axes are padded in order, so a face reaches on beside the ghosts of an earlier axis that has a value too.
  const auto value_on = [&](int axis) {
    std::array<int, 3> indices{};
    for (int other = 0; other < 3; ++other) {
      const Crossing& crossing = axes.at(other);
      indices.at(other) = other < axis && !copies_cells(crossing.face) ? crossing.index : crossing.folded;
    }
    indices.at(axis) = face_index(graph, grid, axis, offset[axis] > 0 ? 1 : 0);
    return graph.with_indices(values(*axes.at(axis).face.formula), indices);
  };
  std::optional<int> sum;
  for (int axis = 0; axis < 3; ++axis) {
    const Crossing& crossing = axes.at(axis);
    if (!varies(axis) && (offset[axis] == 0 || !sum || copies_cells(crossing.face))) continue;
    int ghost = varies(axis) ? graph.apply(Op::multiply, crossing.weight(), value_on(axis)) : graph.constant(0);
    if (sum && crossing.face.rule != Rule::constant)
      ghost = graph.apply(Op::add, ghost, graph.apply(Op::multiply, crossing.factor(), *sum));
    sum = graph.apply(Op::where, crossing.is_beyond, ghost, sum ? *sum : graph.constant(0));
  }
  return sum;
}

}  // namespace tessella::detail
