#pragma once
#include <optional>

#include "tessella/morphology/detail/flat/chord_program.hpp"

// Chords that lie behind each other in several planes are read once, from a level: the maximum of those planes. The
// levels of a ball are the runs of 1, 3, 5, ... planes around the centre, and each extends the one before. A ball of
// radius 10 then takes 21 reads for its levels and 105 for its chords, in place of 317.
namespace tessella::detail {

struct Level {
  std::vector<Index> planes;  ///< from the corner of the reach
  bool extends;               ///< whether it also holds the planes of the level before

  bool is_one_plane() const { return !extends && planes.size() == 1; }
};

struct SharedChords {
  std::vector<Level> levels;
  std::vector<Chord> chords;  ///< each with the number of a level in place of a plane

  /// The rows that are read or written for a row of results.
  Index accesses() const;
};

/// For a window in memory order. Nothing if it is too large to analyse quickly.
std::optional<SharedChords> share_chords(const Window& window);

}  // namespace tessella::detail
