#pragma once
#include <tuple>
#include <vector>

#include "tessella/morphology/detail/plan/window.hpp"

// A flat element as its chords, the runs of members along memory. The chords are taken from the longest to the
// shortest, as in Horner's rule: a running row takes in the input rows of one length, and is then widened by the
// difference to the next length. So an output costs one read for each chord and a few for each length, and needs no
// table of widened rows.
namespace tessella::detail {

struct Chord {
  Index3 first;  ///< from the corner of the reach
  Index length;

  Index end() const { return first[2] + length; }
  /// Along the rows, wherever the two lie on the other axes.
  bool covers(const Chord& other) const { return first[2] <= other.first[2] && end() >= other.end(); }
  friend bool operator<(const Chord& a, const Chord& b) {
    return std::tie(a.first[0], a.first[1], a.first[2], a.length) <
           std::tie(b.first[0], b.first[1], b.first[2], b.length);
  }
};

/// Calls `visit(first, length)` for each run of members along an axis. `first` counts from the corner of the reach.
template <class Visit>
void each_chord(const Window& window, int axis, const Visit& visit) {
  const Box3& reach = window.reach();
  Box3 face = reach;
  face.end[axis] = face.begin[axis] + 1;
  each_cell(face, [&](Index3 cell) {
    for (; cell[axis] < reach.end[axis]; ++cell[axis]) {
      const Index3 first = cell;
      if (window.is_full()) cell[axis] = reach.end[axis];
      while (cell[axis] < reach.end[axis] && window.has(cell)) ++cell[axis];
      if (cell != first) visit(first - reach.begin, cell[axis] - first[axis]);
    }
  });
}

/// Of a window in memory order, in row-major order. Chords longer than `most` are cut.
std::vector<Chord> chords_of(const Window& window, Index most = highest<std::int32_t>);

inline constexpr int most_shifts = 4;

/// running[i] = the greatest of running[i + shift], and of the input at cell i plus each of the step's chords.
struct ChordStep {
  int shifts[most_shifts];  ///< the first is 0
  int shift_count;          ///< 0 in the first step
  int first_chord;
  int chord_count;
};

struct ChordProgram {
  std::vector<ChordStep> steps;
  std::vector<Index3> chords;  ///< each one's first cell, from the corner of the reach
  Index longest;
};

ChordProgram chord_program(const std::vector<Chord>& chords);

/// The members, from the corner of the reach.
std::vector<Index3> members_of(const Window& window);

}  // namespace tessella::detail
