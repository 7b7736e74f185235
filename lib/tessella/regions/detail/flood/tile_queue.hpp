#pragma once

#include <queue>
#include <vector>

#include "tessella/core/box.hpp"

namespace tessella::detail {

/// The tiles that a flood has yet to visit: the one to which the highest value comes first, and equals in their order.
/// Lower floods therefore wait, and do not run ahead of one that will cover them.
class TileQueue {
 public:
  explicit TileQueue(Index tiles) : levels_(tiles) {}

  /// `level` is not 0.
  void push(Index tile, std::uint64_t level) {
    if (level <= levels_[tile]) return;
    levels_[tile] = level;
    entries_.push({level, --clock_, tile});
  }

  std::vector<Index> take(Index most) {
    std::vector<Index> tiles;
    for (; !entries_.empty() && std::ssize(tiles) < most; entries_.pop()) {
      const Entry& entry = entries_.top();
      if (entry.level != levels_[entry.tile]) continue;  // a higher one has replaced it
      levels_[entry.tile] = 0;
      tiles.push_back(entry.tile);
    }
    return tiles;
  }

 private:
  struct Entry {
    std::uint64_t level;
    Index earliness, tile;

    bool operator<(const Entry& other) const {
      return level != other.level ? level < other.level : earliness < other.earliness;
    }
  };

  std::vector<std::uint64_t> levels_;  ///< 0 for a tile that does not wait
  std::priority_queue<Entry> entries_;
  Index clock_ = 0;
};

}  // namespace tessella::detail
