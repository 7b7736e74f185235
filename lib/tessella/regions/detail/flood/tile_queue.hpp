#pragma once

#include <queue>
#include <vector>

#include "tessella/core/box.hpp"

namespace tessella::detail {

/// The tiles that a flood has yet to visit: the one to which the highest value comes first, and equals in their order.
/// Lower floods therefore wait, and do not run ahead of one that will cover them.
class TileQueue {
 public:
  explicit TileQueue(Index tiles) : tiles_(tiles) {}

  /// `level` is not 0. A tile is woken many times in a round, so it enters the heap only in `take`.
  void push(Index tile, std::uint64_t level) {
    if (level <= tiles_[tile].level) return;
    if (!tiles_[tile].is_raised) raised_.push_back(tile);
    tiles_[tile] = {level, true};
  }

  std::vector<Index> take(Index most) {
    for (const Index tile : raised_) {
      tiles_[tile].is_raised = false;
      entries_.push({tiles_[tile].level, --clock_, tile});
    }
    raised_.clear();
    std::vector<Index> tiles;
    for (; !entries_.empty() && std::ssize(tiles) < most; entries_.pop()) {
      const Entry& entry = entries_.top();
      if (entry.level != tiles_[entry.tile].level) continue;  // a higher one has replaced it
      tiles_[entry.tile].level = 0;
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

  struct Waiting {
    std::uint64_t level = 0;  ///< 0 for a tile that does not wait
    bool is_raised = false;   ///< since the last `take`
  };

  std::vector<Waiting> tiles_;
  std::vector<Index> raised_;
  std::priority_queue<Entry> entries_;
  Index clock_ = 0;
};

}  // namespace tessella::detail
