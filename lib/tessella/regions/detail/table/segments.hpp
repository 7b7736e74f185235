#pragma once

#include "tessella/regions/detail/cells.hpp"

namespace tessella::detail {

/// A block of labels, cut into segments of lines. A thread walks one, and so meets each label many times in a row.
/// On a host they lie along memory. On a GPU they lie across it, so that a warp's loads are contiguous.
struct Segments {
  static constexpr Index length = Index{4} * word_bits;

  CellBits labels;
  CellBits companion{};  ///< cells that the work reads too, if any, and that are therefore fetched early
  Box3 own;
  Index3 stride;
  Index3 step{};  ///< from cell to cell

  Segments(const RegionGrid& grid, const Array& packed)
      : labels(packed), own(grid.block().own), stride(grid.block().own_stride) {
    int along = grid.space().on_device() ? 0 : 2;
    for (const int axis : {1, 2 - along}) {
      if (own.extent(along) < word_bits && own.extent(axis) > own.extent(along)) along = axis;
    }
    step[along] = 1;
  }

  Box3 all() const {
    Box3 segments{{}, own.extents()};
    for (int axis = 0; axis < 3; ++axis) segments.end[axis] = ceil_div(segments.end[axis], step[axis] > 0 ? length : 1);
    return segments;
  }

  /// Calls `visit(cell, its place, label)` for the cells of a segment that are not 0.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void each_labelled(const Index3& segment, const Visit& visit) const {
    const Index3 first = own.begin + segment + scaled((length - 1) * dot(segment, step));
    const Index count = lesser(length, dot(own.end - first, step));
    const Index first_place = dot(first - own.begin, stride);
    const Index jump = dot(step, stride);
    for (Index done = 0; done < count; done += word_bits) {
      Word32 labelled = labelled_from(first_place + done * jump, jump, count - done);
      if (companion.cells != nullptr) fetch_early(first_place + done * jump, jump, labelled);
      for (; labelled != 0; labelled &= labelled - 1) {
        const Index i = done + lowest_bit(labelled);
        visit(first + scaled(i), first_place + i * jump, labels(first_place + i * jump));
      }
    }
  }

  template <class Work>
  void launch(const char* label, const Space& space, const Work& work) const {
    for_cells_vectorised<3>(label, space, all(), 1 << 10, work);
  }

 private:
  /// Loads that wait for no branch come many at a time.
  KOKKOS_FORCEINLINE_FUNCTION Word32 labelled_from(Index place, Index jump, Index count) const {
    return labels.with_cells([&](const auto* cells) TESSELLA_INLINE_LAMBDA {
      cells += place;
      if (jump == 1 && is_host_code) return word_of(count, [&](int i) { return cells[i] != 0; });
      constexpr int batch = 8;  // more would take a GPU's registers
      Word32 bits = 0;
      TESSELLA_NO_UNROLL
      for (int first = 0; first < word_bits; first += batch) {
        for (int i = 0; i < batch; ++i, cells += jump) bits |= Word32{first + i < count && *cells != 0} << (first + i);
      }
      return bits;
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void fetch_early(Index place, [[maybe_unused]] Index jump,
                                               [[maybe_unused]] Word32 labelled) const {
    const auto* const cells = static_cast<const std::byte*>(companion.cells) + place * companion.size;
#ifdef __CUDA_ARCH__
    for (; labelled != 0; labelled &= labelled - 1)
      prefetch_on_device(cells + lowest_bit(labelled) * jump * companion.size);
#else
    constexpr int ahead = 4096, cache_line = 64;
    for (int byte = 0; byte < word_bits * companion.size; byte += cache_line) __builtin_prefetch(cells + ahead + byte);
#endif
  }

  KOKKOS_FORCEINLINE_FUNCTION Index3 scaled(Index cells) const {
    return {step[0] * cells, step[1] * cells, step[2] * cells};
  }
};

}  // namespace tessella::detail
