#include "tessella/morphology/detail/flat/shared_chords.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace tessella::detail {
namespace {

constexpr Index most_rows = Index{1} << 16;
constexpr std::size_t most_comparisons = std::size_t{1} << 24;

using Planes = std::vector<Index>;
/// The chords that are read from the maximum of each set of planes.
using Groups = std::map<Planes, std::vector<Chord>>;

Chord without_plane(Chord chord) {
  chord.first[0] = 0;
  return chord;
}

/// Each distinct chord goes with all the planes that hold it, in a longer chord too. That suits convex elements.
std::optional<Groups> by_containment(const std::vector<Chord>& chords) {
  std::map<Index, std::vector<Chord>> slices;
  for (const Chord& chord : chords) slices[chord.first[1]].push_back(chord);
  Groups groups;
  std::size_t comparisons = 0;
  for (const auto& [row, slice] : slices) {
    std::set<Chord> distinct;
    for (const Chord& chord : slice) distinct.insert(without_plane(chord));
    if ((comparisons += distinct.size() * slice.size()) > most_comparisons) return std::nullopt;
    for (const Chord& chord : distinct) {
      Planes planes;
      for (const Chord& other : slice) {
        if (other.covers(chord)) planes.push_back(other.first[0]);
      }
      groups[planes].push_back(chord);
    }
  }
  return groups;
}

/// Planes that are equal go together. That suits any element with a mirror plane.
Groups by_equal_planes(const std::vector<Chord>& chords) {
  std::map<Index, std::vector<Chord>> in_plane;
  for (const Chord& chord : chords) in_plane[chord.first[0]].push_back(without_plane(chord));
  std::map<std::vector<Chord>, Planes> repeats;
  for (const auto& [plane, own] : in_plane) repeats[own].push_back(plane);
  Groups groups;
  for (const auto& [own, planes] : repeats) groups[planes] = own;
  return groups;
}

SharedChords as_levels(const Groups& groups) {
  std::vector<std::pair<Planes, std::vector<Chord>>> by_size(groups.begin(), groups.end());
  std::ranges::stable_sort(by_size, {}, [](const auto& group) { return group.first.size(); });
  SharedChords shared;
  Planes before;
  for (const auto& [planes, chords] : by_size) {
    Level level{{}, !before.empty() && std::ranges::includes(planes, before)};
    std::ranges::set_difference(planes, level.extends ? before : Planes(), std::back_inserter(level.planes));
    for (Chord chord : chords) {
      chord.first[0] = std::ssize(shared.levels);
      shared.chords.push_back(chord);
    }
    shared.levels.push_back(std::move(level));
    before = planes;
  }
  return shared;
}

}  // namespace

Index SharedChords::accesses() const {
  Index rows = std::ssize(chords);
  for (const Level& level : levels)
    rows += level.is_one_plane() ? 0 : std::ssize(level.planes) + (level.extends ? 2 : 1);
  return rows;
}

std::optional<SharedChords> share_chords(const Window& window) {
  if (window.reach().extent(0) * window.reach().extent(1) > most_rows) return std::nullopt;
  const std::vector<Chord> chords = chords_of(window);
  const std::optional<Groups> nested = by_containment(chords);
  if (!nested) return std::nullopt;
  return std::ranges::min(as_levels(*nested), as_levels(by_equal_planes(chords)), {}, &SharedChords::accesses);
}

}  // namespace tessella::detail
