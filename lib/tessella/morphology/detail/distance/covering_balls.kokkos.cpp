#include "tessella/core/detail/exec/cells.hpp"
#include "tessella/core/detail/gpu/packs.hpp"
#include "tessella/morphology/detail/distance/distance.hpp"

// The second half of local thickness. Each cell is the centre of an open ball, whose radius is its distance. Balls that
// lie inside a neighbour's are dropped. The rest are gathered by blocks of cells, which skip every block, and group of
// blocks, whose largest ball is too far or too small, and begin with the largest ball around. Lengths are in units of
// the finest spacing.
namespace tessella::detail {
namespace {

constexpr int side = 4;  ///< of a block in cells, and of a group in blocks
constexpr int block_size = side * side * side;
/// Up to this squared radius, a table tells whether a ball's cells lie in a neighbour's ball.
constexpr int tabled = 4096;

struct Summary {
  std::uint64_t centres;  ///< a bit for each cell of a block
  float largest;
};

struct Ball {
  Index3 centre;
  float radius;
};

struct Group {
  Ball largest;   ///< of those that are centred in it
  Ball lead;      ///< the largest of the groups' largest that reaches it
  float ceiling;  ///< no ball that reaches it is larger
};

struct Balls {
  Array radii, blocks;
  Box3 group_box;
  Group* groups;
  Index3 periods;  ///< 0 on an axis that is not periodic
  float* largest;
  const float* covers;
  double weights[3];
  double unit;

  /// Squared, and short of the surface by more than a float32 radius can be off.
  KOKKOS_FORCEINLINE_FUNCTION double squared(float radius) const {
    return (radius / unit) * (radius / unit) * (1 - 5e-7);
  }
  KOKKOS_FORCEINLINE_FUNCTION double length(const Index3& d) const {
    return weights[0] * static_cast<double>(d[0] * d[0]) + weights[1] * static_cast<double>(d[1] * d[1]) +
           weights[2] * static_cast<double>(d[2] * d[2]);
  }
  KOKKOS_FORCEINLINE_FUNCTION static Index3 place(int number) {
    return {number / (side * side), number / side % side, number % side};
  }
  KOKKOS_FORCEINLINE_FUNCTION static Index3 scaled(const Index3& position, Index factor) {
    return {position[0] * factor, position[1] * factor, position[2] * factor};
  }
  KOKKOS_FORCEINLINE_FUNCTION static Index3 member(const Box3& box, Index number) {
    return box.begin + Index3{number / (box.extent(1) * box.extent(2)), number / box.extent(2) % box.extent(1),
                              number % box.extent(2)};
  }
  KOKKOS_FORCEINLINE_FUNCTION Group& group_at(const Index3& group) const {
    return groups[(group[0] * group_box.end[1] + group[1]) * group_box.end[2] + group[2]];
  }

  /// A cell is covered where it lies, or a period before or after that. This box numbers those images.
  KOKKOS_FORCEINLINE_FUNCTION Box3 images() const {
    const Index3 turns{periods[0] > 0 ? 1 : 0, periods[1] > 0 ? 1 : 0, periods[2] > 0 ? 1 : 0};
    return {Index3{} - turns, turns + Index3{1, 1, 1}};
  }
  KOKKOS_FORCEINLINE_FUNCTION Index3 image_of(const Index3& cell, Index number) const {
    const Index3 turns = member(images(), number);
    return cell + Index3{turns[0] * periods[0], turns[1] * periods[1], turns[2] * periods[2]};
  }

  /// The groups from which a ball of this radius may reach the cube of `cells` at `first`.
  KOKKOS_FORCEINLINE_FUNCTION Box3 groups_near(const Index3& first, Index cells, float radius) const {
    Box3 near = group_box;
    for (int axis = 0; axis < 3; ++axis) {
      const auto reach = static_cast<Index>(radius / unit / std::sqrt(weights[axis])) + cells;
      near.begin[axis] = lesser(near.end[axis], greater<Index>(0, first[axis] - reach) / (side * side));
      near.end[axis] = lesser(near.end[axis], greater<Index>(0, first[axis] + reach + side * side) / (side * side));
    }
    return near;
  }

  /// Whether a ball of this radius, centred in the cube of `cells` at `corner`, can reach that of `own` at `first`.
  KOKKOS_FORCEINLINE_FUNCTION bool reaches(float radius, const Index3& corner, Index cells, const Index3& first,
                                           Index own = side) const {
    Index3 gap{};
    for (int axis = 0; axis < 3; ++axis)
      gap[axis] =
          greater<Index>(0, greater(corner[axis] - first[axis] - (own - 1), first[axis] - corner[axis] - (cells - 1)));
    return length(gap) < squared(radius);
  }
};

struct FindCentres : Balls {
  KOKKOS_FORCEINLINE_FUNCTION bool is_covered(const Index3& cell, float radius) const {
    const double own = squared(radius);
    for (int number = 0; number < 27; ++number) {
      const Index3 step{number / 9 - 1, number / 3 % 3 - 1, number % 3 - 1};
      const float other = radii.box.contains(cell + step) ? *radii.at<float>(cell + step) : 0;
      if (other <= radius) continue;
      const Index kind = 4 * step[0] * step[0] + 2 * step[1] * step[1] + step[2] * step[2];
      const double far = std::sqrt(own) + std::sqrt(length(step));
      if ((own < tabled ? covers[8 * static_cast<Index>(own) + kind] : far * far * (1 - 1e-6)) < squared(other))
        return true;
    }
    return false;
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& block) const {
    Summary summary{};
    for (int number = 0; number < block_size; ++number) {
      const Index3 cell = scaled(block, side) + place(number);
      const float radius = radii.box.contains(cell) ? *radii.at<float>(cell) : 0;
      if (radius == 0 || is_covered(cell, radius)) continue;
      summary.centres |= std::uint64_t{1} << number;
      summary.largest = greater(summary.largest, radius);
    }
    *blocks.at<Summary>(block) = summary;
    if (block == Index3{}) *largest = 0;
  }
};

struct FindLargest : Balls {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& group) const {
    Ball ball{};
    for (int number = 0; number < block_size; ++number) {
      const Index3 block = scaled(group, side) + place(number);
      const Summary summary = blocks.box.contains(block) ? *blocks.at<Summary>(block) : Summary{};
      for (std::uint64_t centres = summary.centres; summary.largest > ball.radius; centres &= centres - 1) {
        const Index3 centre = scaled(block, side) + place(lowest_bit(centres));
        if (*radii.at<float>(centre) == summary.largest) ball = {centre, summary.largest};
      }
    }
    group_at(group).largest = ball;
    if (ball.radius > *largest) Kokkos::atomic_fetch_max(largest, ball.radius);
  }
};

struct FindLeads : Balls {
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& own) const {
    constexpr Index cells = side * side;
    Ball lead{};
    float ceiling = 0;
    // Without a zero cell, every cell has its answer already.
    for (Index image = 0; image < images().size() && *largest < highest<float>; ++image) {
      const Index3 first = image_of(scaled(own, cells), image);
      const Box3 near = groups_near(first, cells, *largest);
      for (Index at = 0; at < near.size(); ++at) {
        const Index3 group = member(near, at);
        const Ball ball = group_at(group).largest;
        if (ball.radius <= lead.radius || !reaches(ball.radius, scaled(group, cells), cells, first, cells)) continue;
        ceiling = greater(ceiling, ball.radius);
        if (reaches(ball.radius, ball.centre, 1, first, cells))
          lead = {ball.centre - first + scaled(own, cells), ball.radius};
      }
    }
    group_at(own).lead = lead;
    group_at(own).ceiling = ceiling;
  }
};

struct Gather : Balls {
  Array out;

  /// Returns the least of `best`.
  KOKKOS_FORCEINLINE_FUNCTION float paint(float (&best)[block_size], const Index3& offset, float radius) const {
    const double limit = squared(radius);
    double parts[3][side];
    for (int axis = 0; axis < 3; ++axis) {
      for (int i = 0; i < side; ++i)
        parts[axis][i] = weights[axis] * static_cast<double>((offset[axis] + i) * (offset[axis] + i));
    }
    float least[side] = {best[0], best[0], best[0], best[0]};
    TESSELLA_UNROLL
    for (int row = 0; row < side * side; ++row) {
      const double rest = limit - parts[0][row / side] - parts[1][row % side];
      TESSELLA_UNROLL
      for (int x = 0; x < side; ++x) {
        best[row * side + x] = greater(best[row * side + x], parts[2][x] < rest ? radius : 0);
        least[x] = row == 0 ? best[x] : lesser(least[x], best[row * side + x]);
      }
    }
    return lesser(lesser(least[0], least[1]), lesser(least[2], least[3]));
  }

  /// Paints the group's balls that can raise `least`, and returns what that is then.
  KOKKOS_FORCEINLINE_FUNCTION float paint_group(float (&best)[block_size], const Index3& first, const Index3& group,
                                                float least) const {
    const float in_group = group_at(group).largest.radius;
    if (in_group <= least || !reaches(in_group, scaled(group, side * side), side * side, first)) return least;
    for (int number = 0; number < block_size; ++number) {
      const Index3 block = scaled(group, side) + place(number);
      const Summary summary = blocks.box.contains(block) ? *blocks.at<Summary>(block) : Summary{};
      if (summary.largest <= least || !reaches(summary.largest, scaled(block, side), side, first)) continue;
      for (std::uint64_t centres = summary.centres; centres != 0; centres &= centres - 1) {
        const Index3 centre = scaled(block, side) + place(lowest_bit(centres));
        const float radius = *radii.at<float>(centre);
        if (radius > least && reaches(radius, centre, 1, first)) least = paint(best, first - centre, radius);
      }
    }
    return least;
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& own) const {
    const Index3 first = scaled(own, side);
    // Cells that need no answer start highest, so that they hold no skipping back.
    float best[block_size];
    float least = highest<float>;
    TESSELLA_UNROLL
    for (int number = 0; number < block_size; ++number) {
      const float radius = out.box.contains(first + place(number)) ? *radii.at<float>(first + place(number)) : 0;
      best[number] = radius > 0 ? radius : highest<float>;
      least = lesser(least, best[number]);
    }

    const Group& around = group_at({own[0] / side, own[1] / side, own[2] / side});
    const float ceiling = around.ceiling;
    if (around.lead.radius > least) least = paint(best, first - around.lead.centre, around.lead.radius);
    for (Index image = 0; least < ceiling && image < images().size(); ++image) {
      const Index3 shifted = image_of(first, image);
      const Box3 near = groups_near(shifted, side, ceiling);
      for (Index at = 0; least < ceiling && at < near.size(); ++at)
        least = paint_group(best, shifted, member(near, at), least);
    }

    TESSELLA_UNROLL
    for (int number = 0; number < block_size; ++number) {
      const Index3 cell = first + place(number);
      if (out.box.contains(cell)) *out.at<float>(cell) = *radii.at<float>(cell) > 0 ? best[number] : 0;
    }
  }
};

/// For each whole squared radius k and each kind of step: how far, squared, from the neighbour that lies that step away
/// the cells are whose squared distance from the centre is below k + 1.
std::vector<float> cover_table(const Balls& balls, const Index3& shape) {
  std::vector<float> covers(std::size_t{8} * tabled);
  Box3 octant{};
  for (int axis = 0; axis < 3; ++axis)
    octant.end[axis] = lesser(shape[axis], static_cast<Index>(std::sqrt(tabled / balls.weights[axis])) + 1);
  each_cell(octant, [&](const Index3& cell) {
    const auto own = static_cast<Index>(balls.length(cell));
    for (int kind = 0; kind < 8 && own < tabled; ++kind) {
      covers[8 * own + kind] =
          greater(covers[8 * own + kind],
                  static_cast<float>(balls.length(cell + Index3{kind / 4, kind / 2 % 2, kind % 2}) * (1 + 1e-7)));
    }
  });
  for (std::size_t i = 8; i < covers.size(); ++i) covers[i] = greater(covers[i], covers[i - 8]);
  return covers;
}

class CoveringBalls final : public UnaryOperation {
 public:
  CoveringBalls(const Job& job, const Spacing& spacing, const FaceRules& rules)
      : space_(job.space), order_(memory_order(job.in)) {
    balls_.unit = finest_spacing(spacing, job.shape);
    const Index3 shape = order_(job.shape);
    for (int axis = 0; axis < 3; ++axis) {
      balls_.weights[axis] = shape[axis] > 1 ? std::pow(spacing[order_.logical[axis]] / balls_.unit, 2) : 1;
      balls_.periods[axis] = shape[axis] > 1 && rules[order_.logical[axis]][0].rule == Rule::periodic ? shape[axis] : 0;
    }
    balls_.blocks = packed_array(nullptr, Type::int128, 3, {{}, Tiles<3>({{}, shape}, {side, side, side}).counts()});
    balls_.group_box = {{}, Tiles<3>(balls_.blocks.box, {side, side, side}).counts()};
    largest_ = arena_.take(sizeof(float));
    blocks_ = arena_.take(balls_.blocks);
    groups_ = arena_.take(balls_.group_box.size() * sizeof(Group));
    covers_ = tables_.add(cover_table(balls_, shape));
    tables_.send(space_);
  }

  void apply(const Array& in, const Array& out, std::byte* workspace) const override {
    constexpr const char* label = "tessella::morphology::local_thickness";
    Balls balls = balls_;
    balls.radii = in.in_order(order_);
    balls.largest = largest_.in<float>(workspace);
    balls.blocks = blocks_.in(workspace);
    balls.groups = groups_.in<Group>(workspace);
    balls.covers = tables_.at<float>(covers_);
    for_cells(label, space_, balls.blocks.box, {}, FindCentres{balls});
    for_cells(label, space_, balls.group_box, {}, FindLargest{balls});
    for_cells(label, space_, balls.group_box, {}, FindLeads{balls});
    for_cells(label, space_, balls.blocks.box, {4, 4, 8}, Gather{balls, out.in_order(order_)});
  }
  std::string algorithm() const override { return covering_balls_name(space_); }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  Space space_;
  Order order_;
  Balls balls_{};
  Tables tables_;
  std::size_t covers_;
  Arena arena_;
  Arena::Part largest_, groups_;
  Arena::Cells blocks_;
};

}  // namespace

OperationPtr plan_covering_balls(const Job& job, const Spacing& spacing, const FaceRules& rules) {
  if (job.space.is_portable()) return plan_portable_covering_balls(job, spacing, rules);
  return std::make_shared<CoveringBalls>(job, spacing, rules);
}

}  // namespace tessella::detail
