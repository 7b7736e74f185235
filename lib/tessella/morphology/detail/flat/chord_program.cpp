#include "tessella/morphology/detail/flat/chord_program.hpp"

#include <map>

namespace tessella::detail {
namespace {

/// Appends steps that make each cell the greatest of itself and the `cells` after it.
void widen(std::vector<ChordStep>& steps, Index cells) {
  for (Index covered = 1; covered <= cells;) {
    ChordStep step{{}, 1, 0, 0};
    const Index width = covered;
    for (; step.shift_count < most_shifts && covered <= cells; ++step.shift_count) {
      covered = lesser(covered + width, cells + 1);
      step.shifts[step.shift_count] = static_cast<int>(covered - width);
    }
    steps.push_back(step);
  }
}

}  // namespace

std::vector<Chord> chords_of(const Window& window, Index most) {
  std::vector<Chord> chords;
  each_chord(window, 2, [&](const Index3& first, Index whole) {
    const Index length = lesser(whole, most);
    // The pieces of a long chord have one length, so the last may overlap its neighbour.
    for (Index x = 0; x < whole; x += most) chords.push_back({first + Index3{0, 0, lesser(x, whole - length)}, length});
  });
  return chords;
}

ChordProgram chord_program(const std::vector<Chord>& chords) {
  std::map<Index, std::vector<Index3>, std::greater<>> by_length;
  for (const Chord& chord : chords) by_length[chord.length].push_back(chord.first);
  ChordProgram program{{ChordStep{}}, {}, by_length.begin()->first};
  Index previous = program.longest;
  for (const auto& [length, firsts] : by_length) {
    widen(program.steps, previous - length);
    program.steps.back().first_chord = static_cast<int>(program.chords.size());
    program.steps.back().chord_count = static_cast<int>(firsts.size());
    program.chords.insert(program.chords.end(), firsts.begin(), firsts.end());
    previous = length;
  }
  widen(program.steps, previous - 1);
  return program;
}

std::vector<Index3> members_of(const Window& window) {
  std::vector<Index3> members;
  each_cell(window.reach(), [&](const Index3& offset) {
    if (window.has(offset)) members.push_back(offset - window.reach().begin);
  });
  return members;
}

}  // namespace tessella::detail
