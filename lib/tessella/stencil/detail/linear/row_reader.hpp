#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "tessella/stencil/detail/linear/grid_kernel.hpp"

namespace tessella::detail {

/// `Edges::apply` for cells of the row that the ghosts lead to. Behind a constant face, they need not have been read.
template <class T>
void apply_ghosts(const Edges& edges, const Ghost& z, const Ghost& y, T* cells, Index count) {
  const bool z_first = edges.order.logical[0] < edges.order.logical[1];
  for (const Ghost& ghost : {z_first ? z : y, z_first ? y : z}) {
    const auto shift = static_cast<T>(ghost.shift);
    const auto factor = static_cast<T>(ghost.factor);
    if (ghost.factor == 0) {
      std::fill_n(cells, count, shift);
    } else if (!ghost.plain()) {
      for (Index i = 0; i < count; ++i) cells[i] = shift + factor * cells[i];
    }
  }
}

/// Serves a host kernel's reads a part of a row at a time: straight from the field where it can, and from a buffer
/// where a boundary or a conversion is needed. Cells are given in memory order.
class RowReader {
 public:
  /// `longest` is the most cells that one call will ask for. If it `may_join`, a part can be several short rows.
  RowReader(const GridJob& job, const std::vector<Read>& reads, Index longest, bool may_join);

  std::size_t scratch_bytes() const { return scratch_bytes_; }
  /// Tiles whose planes stay in a core's cache for as long as they are in reach.
  const Index3& tile() const { return tile_; }

  /// Calls `work(first, count, upcoming)` for each part of a row of the tile, once `rows[i]` points to the `count`
  /// values of read `i`. `upcoming` has an address for each field, at which the cells lie that a part soon after will
  /// be the first to read; only for prefetching.
  template <class Work>
  void each_part(const Call& call, const Box3& tile, std::byte* scratch, const void** rows, Work&& work) const {
    const std::span<const Array> in = call.in;
    const void* upcoming[most_inputs]{};
    const Index join_end = joins(call, tile) ? lesser(tile.end[1], steady_.second) : 0;
    // Down a plane, away from its ends, each source moves on by one row of its field.
    const Index steady_end = tile.extent(2) <= longest_ ? steady_.second : 0;
    for (Index3 first = tile.begin; first[0] < tile.end[0]; ++first[0]) {
      bool steady = false;
      for (first[1] = tile.begin[1]; first[1] < tile.end[1]; ++first[1]) {
        first[2] = tile.begin[2];
        const Index joined = first[1] >= steady_.first ? lesser(join_end - first[1], most_joined_) : 0;
        if (joined > 1 && read_joined(in, first, joined, scratch, rows, upcoming)) {
          work(first, joined * tile.extent(2), std::span(upcoming, in.size()));
          first[1] += joined - 1;
          steady = false;
          continue;
        }
        for (; first[2] < tile.end[2]; first[2] += longest_) {
          const Index count = lesser(longest_, tile.end[2] - first[2]);
          if (steady && first[1] < steady_end) {
            advance(scratch, rows, upcoming);
          } else {
            steady = read(in, first, count, scratch, rows, upcoming) && first[1] >= steady_.first;
          }
          work(first, count, std::span(upcoming, in.size()));
        }
      }
    }
  }

 private:
  /// The reads of one row of one field.
  struct Source {
    Read first;  ///< the leftmost
    Index span = 0;
    std::size_t buffer = 0;
    std::vector<std::pair<int, Index>> readers{};  ///< each read's number, and its bytes from `first`
  };

  /// Where a source's cells came from last. It lies in the scratch, before the source's buffer.
  struct Cursor {
    const std::byte* row;         ///< the field's cell at index 0
    Index stride;                 ///< in bytes
    Index begin, low, high, end;  ///< the indices that are read, and those of them that lie inside
    Type type;
  };

  /// Returns whether `advance` can follow.
  bool read(std::span<const Array> in, const Index3& first, Index count, std::byte* scratch, const void** rows,
            const void** upcoming) const;
  void advance(std::byte* scratch, const void** rows, const void** upcoming) const;
  /// Whole rows without gaps between them are one long row, but for the cells that are read beyond their ends.
  bool joins(const Call& call, const Box3& tile) const;
  /// Returns false if a boundary on axis 0 changes the cells.
  bool read_joined(std::span<const Array> in, const Index3& first, Index joined, std::byte* scratch, const void** rows,
                   const void** upcoming) const;
  template <class T>
  const void* fetch(const Source& source, const Cursor& at, const Ghost& z, const Ghost& y, std::byte* scratch) const;

  std::pair<Index, Index> steady_;  ///< the rows whose reads need no boundary on axis 1
  Order order_;
  Index longest_;
  Index3 tile_{};
  std::vector<Edges> edges_;
  std::vector<Source> sources_;
  std::vector<Read> reads_;
  Index most_joined_ = 0;
  std::size_t scratch_bytes_ = 0;
};

inline void note_non_finite(const Watch& watch, std::size_t output) {
  const std::atomic_ref<Index> first(watch.first[output]);
  for (Index seen = first.load(); watch.tick < seen && !first.compare_exchange_weak(seen, watch.tick);) continue;
}

}  // namespace tessella::detail
