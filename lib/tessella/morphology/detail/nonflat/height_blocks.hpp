#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "tessella/morphology/detail/nonflat/height_chunks.hpp"

// The vector loops of the host's non-flat kernel. A block is `block_vectors` vectors of outputs in registers.
namespace tessella::detail {

inline constexpr int block_vectors = 8;
inline constexpr int largest_group = 4;

template <class Lane>
using RealOf = std::conditional_t<std::is_same_v<Lane, double>, double, float>;

/// Taps that lie one block step apart, so that each staged vector serves several of them.
template <class Lane>
struct TapGroup {
  std::int32_t offset;
  Lane heights[largest_group];
};

template <class Lane>
struct HostChunk {
  Box3 reach;
  std::array<std::vector<TapGroup<Lane>>, largest_group> groups;  ///< by size
  std::vector<Tap<Lane>> ranked;
  std::vector<Lane> bounds;
  int probe;
};

/// One block and one chunk.
template <class Lane>
struct BlockWork {
  const HostChunk<Lane>* chunk;
  const Lane* staged;
  Lane* best;
  Index staged_step;  ///< between the block's vectors; 0 if they are neighbours in a row
  Index best_step;
  Lane top;  ///< the largest staged lane
  bool probes;
};

/// The loops for this processor.
template <class Lane>
struct HeightLoops {
  using Real = RealOf<Lane>;

  Index width;  ///< lanes in a vector
  /// Raises `best` by the chunk's taps. Returns whether the dense kernel was needed.
  bool (*raise)(const BlockWork<Lane>& work);
  /// Codes `count` cells as lanes, and returns the largest.
  Lane (*encode)(const LaneCode<Real>& code, const Real* cells, Lane* lanes, Index count, unsigned& seen);
  void (*decode)(LaneCode<Real> code, const Lane* lanes, Real* cells, Index count, Real floor);
};

template <class Lane>
HeightLoops<Lane> height_loops();

}  // namespace tessella::detail
