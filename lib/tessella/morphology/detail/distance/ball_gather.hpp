#pragma once
#include "tessella/core/detail/gpu/packs.hpp"
#include "tessella/morphology/detail/distance/ball_index.hpp"

// Gives each cell of a cube its largest ball. A crew does so together: one thread of the host, or a warp, whose threads
// test a candidate each and then paint each ball that is left on their own rows of the cube.
namespace tessella::detail::covering {

struct LoneThread {
  static constexpr int threads = 1;
  static constexpr int cube = side;
  int rank = 0;

  /// The bits of `candidates` whose number passes the test.
  template <class Test>
  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t select(std::uint64_t candidates, const Test& test) const {
    for (std::uint64_t left = candidates; left != 0; left &= left - 1)
      candidates ^= test(lowest_bit(left)) ? 0 : left & -left;
    return candidates;
  }
  KOKKOS_FORCEINLINE_FUNCTION static float least(float own) { return own; }
};

struct Warp {
  static constexpr int threads = 32;
  static constexpr int cube = 2 * side;
  int rank;

  template <class Test>
  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t select(std::uint64_t candidates, const Test& test) const {
    std::uint64_t chosen = 0;
    TESSELLA_NO_UNROLL
    for (int first = 0; first < 64; first += threads) {
      if (static_cast<std::uint32_t>(candidates >> first) == 0) continue;
      chosen |= std::uint64_t{votes_in_warp((candidates >> (first + rank) & 1) != 0 && test(first + rank))} << first;
    }
    return chosen;
  }
  KOKKOS_FORCEINLINE_FUNCTION static float least(float own) { return least_in_warp(own); }
};

inline constexpr std::uint64_t all_candidates = ~std::uint64_t{0};

/// One thread's part of the cube at `first`.
template <class Crew>
class Canvas {
  static constexpr int cube = Crew::cube;
  static constexpr int rows = cube * cube / Crew::threads;

 public:
  /// Cells that need no answer start highest, so that they hold no skipping back.
  KOKKOS_FORCEINLINE_FUNCTION Canvas(const Balls& balls, const Crew& crew, const Box3& wanted, const Index3& first)
      : balls_(balls), crew_(crew) {
    TESSELLA_UNROLL
    for (int i = 0; i < rows * cube; ++i) {
      const float radius = wanted.contains(first + place(i)) ? *balls.radii.at<float>(first + place(i)) : 0;
      best_[i] = radius > 0 ? radius : highest<float>;
    }
    find_least();
  }

  /// Of the whole cube.
  KOKKOS_FORCEINLINE_FUNCTION float least() const { return least_; }

  /// `offset` leads from the ball's centre to the cube.
  KOKKOS_FORCEINLINE_FUNCTION void paint(const Index3& offset, float radius) {
    const double limit = balls_.squared(radius);
    const Index3 own = offset + place(0);
    const auto part = [&](int axis, int i) {
      const double gap = static_cast<double>(own[axis]) + i;
      return balls_.weights[axis] * (gap * gap);
    };
    double along[cube];
    TESSELLA_UNROLL
    for (int x = 0; x < cube; ++x) along[x] = part(2, x);
    TESSELLA_UNROLL
    for (int row = 0; row < rows; ++row) {
      const double rest = limit - part(0, row / cube) - part(1, row % cube);
      TESSELLA_UNROLL
      for (int x = 0; x < cube; ++x)
        best_[row * cube + x] = greater(best_[row * cube + x], along[x] < rest ? radius : 0);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void find_least() {
    float lows[cube];
    TESSELLA_UNROLL
    for (int i = 0; i < rows * cube; ++i) lows[i % cube] = i < cube ? best_[i] : lesser(lows[i % cube], best_[i]);
    TESSELLA_UNROLL
    for (int x = 1; x < cube; ++x) lows[0] = lesser(lows[0], lows[x]);
    least_ = Crew::least(lows[0]);
  }

  /// Paints the balls that can raise a cell, where the cube lies at `first`. None is larger than `ceiling`.
  KOKKOS_FORCEINLINE_FUNCTION void paint_near(const Index3& first, float ceiling) {
    const Box3 near = balls_.groups_near(first, cube, ceiling);
    const Index count = near.size();
    for (Index done = 0; least_ < ceiling && done < count; done += 64) {
      std::uint64_t groups = crew_.select(all_candidates >> greater<Index>(0, done + 64 - count), [&](int number) {
        const Index3 group = Balls::member(near, done + number);
        return matters(balls_.group_at(group).largest.radius, Balls::scaled(group, side * side), side * side, first);
      });
      for (; groups != 0; groups &= groups - 1) paint_group(first, Balls::member(near, done + lowest_bit(groups)));
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(const Array& out, const Index3& first) const {
    TESSELLA_UNROLL
    for (int i = 0; i < rows * cube; ++i) {
      const Index3 cell = first + place(i);
      if (out.box.contains(cell)) *out.at<float>(cell) = *balls_.radii.at<float>(cell) > 0 ? best_[i] : 0;
    }
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION Index3 place(int i) const {
    const int first_row = crew_.rank * rows;
    return {first_row / cube + i / (cube * cube), first_row % cube + i / cube % cube, i % cube};
  }
  KOKKOS_FORCEINLINE_FUNCTION bool matters(float radius, const Index3& corner, Index cells, const Index3& first) const {
    return radius > least_ && balls_.reaches(radius, corner, cells, first, cube);
  }

  KOKKOS_FORCEINLINE_FUNCTION void paint_group(const Index3& first, const Index3& group) {
    if (balls_.group_at(group).largest.radius <= least_) return;
    const Index3 corner = Balls::scaled(group, side);
    std::uint64_t blocks = crew_.select(all_candidates, [&](int number) {
      const Index3 block = corner + Balls::place(number);
      return balls_.blocks.box.contains(block) &&
             matters(balls_.blocks.at<Summary>(block)->largest, Balls::scaled(block, side), side, first);
    });
    for (; blocks != 0; blocks &= blocks - 1) paint_block(first, corner + Balls::place(lowest_bit(blocks)));
  }

  KOKKOS_FORCEINLINE_FUNCTION void paint_block(const Index3& first, const Index3& block) {
    const Index3 corner = Balls::scaled(block, side);
    const float* const radii = balls_.radii.at<float>(corner);
    const auto radius = [&](int number) { return radii[dot(Balls::place(number), balls_.radii.stride)]; };
    std::uint64_t centres = crew_.select(balls_.blocks.at<Summary>(block)->centres, [&](int number) {
      return matters(radius(number), corner + Balls::place(number), 1, first);
    });
    if (centres == 0) return;
    for (; centres != 0; centres &= centres - 1)
      paint(first - corner - Balls::place(lowest_bit(centres)), radius(lowest_bit(centres)));
    find_least();
  }

  const Balls& balls_;
  Crew crew_;
  float best_[rows * cube];
  float least_;
};

/// A crew's threads follow each other on axis 2.
template <class Crew>
struct Gather : Balls {
  Array out;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Index3& thread) const {
    const Index3 first = scaled({thread[0], thread[1], thread[2] / Crew::threads}, Crew::cube);
    Canvas<Crew> canvas(*this, {static_cast<int>(thread[2] % Crew::threads)}, out.box, first);
    const Group& around = group_at({first[0] / (side * side), first[1] / (side * side), first[2] / (side * side)});
    const float ceiling = around.ceiling;
    if (around.lead.radius > canvas.least()) {
      canvas.paint(first - around.lead.centre, around.lead.radius);
      canvas.find_least();
    }
    for (Index image = 0; canvas.least() < ceiling && image < images().size(); ++image)
      canvas.paint_near(image_of(first, image), ceiling);
    canvas.store(out, first);
  }
};

}  // namespace tessella::detail::covering
