#pragma once

#include <cstdint>
#include <vector>

#include "tessella/morphology/detail/plan/direct.hpp"

// What the host's and the device's non-flat kernels share.
//
// A tile of outputs meets the element one chunk at a time. The cells that the chunk reads are staged in fast memory as
// "lanes", coded so that every pass is a dilation without NaNs. A block of outputs in registers then visits the
// chunk's taps by descending height, and stops once the largest staged lane plus the next height cannot raise its
// smallest output. Rounding is monotone, so that is exact. Where a short probe shows that it will not stop early, the
// dense kernel, which reuses each load for several taps, takes the chunk.
namespace tessella::detail {

/// Turns cells, as `Real`, into lanes and back. Lanes are `Real` too, or int16 for integers of up to 16 bits.
template <class Real>
struct LaneCode {
  /// No sum of a smaller lane and a height overflows.
  static constexpr Real huge = std::numeric_limits<Real>::max() / 2;
  enum Seen : unsigned { nan = 1, look_alike = 2 };

  Real sign;
  Real shift;
  Real nan_mark;  ///< the infinity that stands for NaN: it wins when NaNs propagate and loses when they are skipped

  TESSELLA_INLINE Real encode(Real cell, unsigned& seen) const {
    const Real lane = sign * cell + shift;
    seen |= (is_nan(lane) ? nan : 0U) | ((nan_mark > 0 ? lane : -lane) >= huge ? look_alike : 0U);
    return is_nan(lane) ? nan_mark : lane;
  }
  TESSELLA_INLINE Real decode(Real lane) const { return sign * (lane - shift); }

  /// The result for a cell of a tile that has `seen` those things.
  TESSELLA_INLINE Real result(Real lane, unsigned seen, const Direct<Real>& direct, const Index3& cell) const {
    if ((seen & nan) == 0 || lane != nan_mark) return decode(lane);
    return (seen & look_alike) != 0 ? direct(cell) : not_a_number<Real>;
  }
};

/// Whether int16 lanes with saturating sums give this pass's results.
bool suits_short_lanes(const Pass& pass);

template <class Real>
LaneCode<Real> lane_code(const Pass& pass, bool short_lanes) {
  Real shift = short_lanes && pass.in_type == Type::uint16 ? -32768 : 0;
  if (short_lanes && pass.erodes) shift = -1 - shift;
  return {pass.erodes ? Real{-1} : Real{1}, shift, pass.nan == Nan::skip ? lowest<Real> : highest<Real>};
}

/// A member of the element, at an offset in the staged tile.
template <class Height>
struct alignas(2 * sizeof(Height) > 8 ? 16 : 8) Tap {
  std::int32_t offset;
  Height height;
};

/// Pruning tests its bound once for this many taps.
inline constexpr int batch_taps = 16;

template <class Real>
struct Chunk {
  Box3 reach;
  std::vector<Tap<Real>> taps;    ///< all of them, in row-major order
  std::vector<Tap<Real>> ranked;  ///< the highest third, in whole batches, by descending height
  std::vector<Real> bounds;       ///< for each batch and the end: the highest tap that is still to come
  Real lowest_height;
  int probe;  ///< batches to visit before judging whether pruning pays
};

/// Cuts the element into chunks of at most `most`, the highest first, for staged tiles with these strides.
template <class Real>
std::vector<Chunk<Real>> make_chunks(const Pass& pass, const Index3& most, const Index3& stride);

OperationPtr plan_height_tiles_on_device(const Pass& pass);

inline std::string height_tiles_name(bool prunes, bool short_lanes) {
  return std::string(prunes ? "pruned tiles" : "dense tiles") + (short_lanes ? ", 16-bit lanes" : "");
}

}  // namespace tessella::detail
