#pragma once

#include <atomic>
#include <vector>

#include "tessella/stencil/detail/grid_kernel.hpp"

namespace tessella::detail {

/// Serves a host kernel's reads a part of a row at a time: straight from the field where it can, and from a buffer
/// where a boundary or a conversion is needed. Cells are given in memory order.
class RowReader {
 public:
  /// `longest` is the most cells that one call will ask for.
  RowReader(const GridJob& job, const std::vector<Read>& reads, Index longest);

  std::size_t scratch_bytes() const { return scratch_bytes_; }
  /// Tiles whose planes stay in a core's cache for as long as they are in reach.
  const Index3& tile() const { return tile_; }

  /// Sets `rows[i]` to the `count` values of read `i`.
  void read(std::span<const Array> in, const Index3& first, Index count, std::byte* scratch, const void** rows) const;

  /// Calls `work(first, count)` for each part of a row of the tile.
  template <class Work>
  void each_part(const Box3& tile, Work&& work) const {
    each_row(tile, [&](Index3 first) {
      for (; first[2] < tile.end[2]; first[2] += longest_) work(first, lesser(longest_, tile.end[2] - first[2]));
    });
  }

 private:
  /// The reads of one row of one field.
  struct Source {
    Read first;  ///< the leftmost
    Index span = 0;
    std::size_t buffer = 0;
    std::vector<std::pair<int, Index>> readers{};  ///< each read's number, and its bytes from `first`
  };

  template <class T>
  const void* fetch(const Source& source, const Array& field, const Index3& first, Index count,
                    std::byte* scratch) const;

  Order order_;
  Index longest_;
  Index3 tile_{};
  std::vector<Edges> edges_;
  std::vector<Source> sources_;
  std::size_t scratch_bytes_ = 0;
};

inline void note_non_finite(const Watch& watch, std::size_t output) {
  // Every thread that gets here writes the same value.
  const std::atomic_ref<Index> first(watch.first[output]);
  if (watch.tick < first.load(std::memory_order_relaxed)) first.store(watch.tick, std::memory_order_relaxed);
}

}  // namespace tessella::detail
