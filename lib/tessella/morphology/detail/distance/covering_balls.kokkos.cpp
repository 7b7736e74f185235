#include "tessella/core/detail/exec/cells.hpp"
#include "tessella/core/detail/grid/traversal.hpp"
#include "tessella/morphology/detail/distance/ball_gather.hpp"
#include "tessella/morphology/detail/distance/distance.hpp"

// The second half of local thickness. Each cell is the centre of an open ball, whose radius is its distance. Balls that
// lie inside a neighbour's are dropped. The rest are gathered by blocks of cells, which skip every block, and group of
// blocks, whose largest ball is too far or too small, and begin with the largest ball around.
namespace tessella::detail {
namespace {

using namespace covering;

constexpr const char* label = "tessella::morphology::local_thickness";

/// A crew takes a block.
template <class Crew>
struct FindCentres : Balls {
  KOKKOS_FORCEINLINE_FUNCTION bool is_covered(const Index3& cell, float radius) const {
    const double own = squared(radius);
    const bool inside = radii.box.contains(cell - Index3{1, 1, 1}) && radii.box.contains(cell + Index3{1, 1, 1});
    const float* const centre = radii.at<float>(cell);
    // The largest neighbour for each set of axes that a step moves on.
    float others[8]{};
    TESSELLA_UNROLL
    for (int number = 0; number < 27; ++number) {
      const Index3 step{number / 9 - 1, number / 3 % 3 - 1, number % 3 - 1};
      float& other = others[4 * step[0] * step[0] + 2 * step[1] * step[1] + step[2] * step[2]];
      if (inside || radii.box.contains(cell + step)) other = greater(other, centre[dot(step, radii.stride)]);
    }
    bool covered = false;
    TESSELLA_UNROLL
    for (int kind = 1; kind < 8; ++kind) {
      const auto beyond_table = [&] {
        const double far = std::sqrt(own) + std::sqrt(length({kind / 4, kind / 2 % 2, kind % 2}));
        return far * far * (1 - 1e-6);
      };
      covered |= (others[kind] > radius) &
                 ((own < tabled ? covers[8 * static_cast<int>(own) + kind] : beyond_table()) < squared(others[kind]));
    }
    return covered;
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const Crew crew{static_cast<int>(thread[2] % Crew::threads)};
    const Index3 block{thread[0], thread[1], thread[2] / Crew::threads};
    float most = 0;
    const std::uint64_t centres = crew.select(all_candidates, [&](int number) {
      const Index3 cell = scaled(block, side) + place(number);
      const float radius = radii.box.contains(cell) ? *radii.at<float>(cell) : 0;
      if (radius == 0 || is_covered(cell, radius)) return false;
      most = greater(most, radius);
      return true;
    });
    const Summary summary{centres, -Crew::least(-most)};
    if (crew.rank == 0) *blocks.at<Summary>(block) = summary;
    if (thread == Index3{}) *largest = 0;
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
    const double unit = finest_spacing(spacing, job.shape);
    balls_.per_unit = 1 / unit;
    const Index3 shape = order_(job.shape);
    for (int axis = 0; axis < 3; ++axis) {
      balls_.weights[axis] = shape[axis] > 1 ? std::pow(spacing[order_.logical[axis]] / unit, 2) : 1;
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
    Balls balls = balls_;
    balls.radii = in.in_order(order_);
    balls.largest = largest_.in<float>(workspace);
    balls.blocks = blocks_.in(workspace);
    balls.groups = groups_.in<Group>(workspace);
    balls.covers = tables_.at<float>(covers_);
    if constexpr (has_device) {
      if (space_.on_device()) return cover<Warp>(balls, out.in_order(order_));
    }
    cover<LoneThread>(balls, out.in_order(order_));
  }
  std::string algorithm() const override { return covering_balls_name(space_); }
  std::size_t workspace_bytes() const override { return arena_.bytes(); }

 private:
  template <class Crew>
  void cover(const Balls& balls, const Array& out) const {
    for_crews<Crew>(side, balls, FindCentres<Crew>{balls});
    for_cells(label, space_, balls.group_box, {}, FindLargest{balls});
    for_cells(label, space_, balls.group_box, {}, FindLeads{balls});
    for_crews<Crew>(Crew::cube, balls, Gather<Crew>{balls, out});
  }

  /// A crew for each cube of that side.
  template <class Crew, class Work>
  void for_crews(Index cube, const Balls& balls, const Work& work) const {
    Box3 threads{{}, Tiles<3>(balls.radii.box, {cube, cube, cube}).counts()};
    threads.end[2] *= Crew::threads;
    if constexpr (Crew::threads > 1) {
      launch_threads<2>(label, device_of(space_), threads, {1, 2, 2 * Crew::threads}, work);
    } else {
      space_.for_tiles(label, threads, {4, 4, 8},
                       [&](const Box3& tile, int /*worker*/) { with_wide_vectors([&] { each_cell(tile, work); }); });
    }
  }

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
