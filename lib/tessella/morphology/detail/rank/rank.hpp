#pragma once

#include "tessella/morphology/detail/flat/keys.hpp"
#include "tessella/morphology/detail/plan/plan.hpp"

// Rank filters: the cell at some place in the sorted window, such as the median. They work on the flat kernels' keys.
// A NaN in the window wins.
namespace tessella::detail {

/// The place of a percentile among so many sorted cells, as in scipy.ndimage.percentile_filter.
TESSELLA_INLINE Index rank_among(Index cells, double percentile) {
  return lesser(static_cast<Index>(static_cast<double>(cells) * percentile / 100), cells - 1);
}

/// The low bits of a key that can be set.
inline int key_bits(Type type) { return type == Type::boolean ? 1 : 8 * size_of(type); }

/// The cell that an empty window gives: NaN, or 0.
template <class Key>
Key empty_result(Type type) {
  return is_float(type) ? highest<Key> : 0;
}

/// Chooses among the kernels below.
OperationPtr plan_rank_filter(const Pass& pass, Kernels kernels);

/// Selects cell by cell, on any space. `inner`, unless it is null, has been planned for the cells that need no
/// boundary.
OperationPtr plan_direct_rank(const Pass& pass, OperationPtr inner);
/// The same for a window that is far larger than the grid, or else null. Each cell is read once, and counted often.
OperationPtr plan_folded_rank(const Pass& pass);

// The rest take a reach of at most this many cells.
inline constexpr Index most_sliding_reach = Index{1} << 25;

/// At the cost of the window's cross-section.
OperationPtr plan_sliding_ranks(const Pass& pass);
OperationPtr plan_sliding_ranks_on_device(const Pass& pass);

// These take an ignored cell for the key 0, and count in 16 bits.
inline constexpr Index most_counted_members = 65535;

OperationPtr plan_bit_selection(const Pass& pass);
OperationPtr plan_bit_selection_on_device(const Pass& pass);
inline constexpr const char* bit_selection_name = "selection by bits";
/// On the host, for a box of one-byte cells.
OperationPtr plan_column_histograms(const Pass& pass);
/// For the median of at most `network_cells` members.
OperationPtr plan_median_network(const Pass& pass);
OperationPtr plan_median_network_on_device(const Pass& pass);
inline constexpr int network_cells = 27;

}  // namespace tessella::detail
