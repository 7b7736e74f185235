#pragma once

#include "tessella/regions/detail/table/segments.hpp"
#include "tessella/regions/detail/table/sums.hpp"

namespace tessella::detail {

/// From a label to its row, by open addressing.
struct LabelRows {
  Line<std::uint64_t> slots;  ///< a label, or 0
  Line<Index> rows;           ///< by slot
  int shift;

  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t first_slot(std::uint64_t label) const { return scrambled(label) >> shift; }
  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t next_slot(std::uint64_t slot) const {
    return (slot + 1) & (slots.size() - 1);
  }
  /// For a label that occurs.
  KOKKOS_FORCEINLINE_FUNCTION Index operator()(std::uint64_t label) const {
    std::uint64_t slot = first_slot(label);
    while (slots(slot) != label) slot = next_slot(slot);
    return rows(slot);
  }
};

/// The labels that occur in a block, however sparse. It takes memory in proportion to their number.
class LabelIndex {
 public:
  /// The workspace for a power of two of rows.
  static std::size_t bytes_for(Index rows) { return (5 * rows + 1) * sizeof(Index); }

  /// If `usual_rows` are too few, it allocates.
  LabelIndex(const Space& space, const Segments& segments, Index usual_rows, std::byte* workspace);

  const LabelRows& rows() const { return rows_; }
  /// By row.
  const std::vector<std::uint64_t>& labels() const { return labels_; }

 private:
  Buffer memory_;
  LabelRows rows_{};
  std::vector<std::uint64_t> labels_;
};

}  // namespace tessella::detail
