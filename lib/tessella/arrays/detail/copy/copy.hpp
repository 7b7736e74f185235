#pragma once

#include "tessella/core/detail/exec/operation.hpp"

namespace tessella::detail {

/// Copies between any layouts and types. The arrays have one shape and do not overlap; their boxes may begin anywhere.
void copy_cells(const Space& space, const Array& in, const Array& out, const Index3& tile = {});
void fill_cells(const Space& space, const Array& out, long double value);
/// Fills `out`, whose box reaches beyond the grid. `in` holds every cell that it leads to.
void copy_with_ghosts(const Space& space, const Array& in, const Edges& edges, const Array& out);

struct BoxCopy {
  Array from, to;
};
/// As `copy_cells` for each. Small ones share a launch, and are walked in memory order `order`.
void copy_boxes(const Space& space, std::span<const BoxCopy> copies, const Order& order);
/// Takes at most `most_small_copies` that keep their type, in the order in which they are walked.
void copy_small_boxes_on_device(const Space& space, std::span<const BoxCopy> copies);
inline constexpr std::size_t most_small_copies = 32;

/// Whether a copy has to turn rows into columns.
bool transposes(const Array& in, const Array& out);

/// A copy that also serves arrays that overlap.
OperationPtr plan_copy(const Job& job);

// The two halves of copy_cells take arrays in the output's memory order, with boxes that begin at 0.
// `across` is the input's unit-stride axis.
void copy_on_device(const Space& space, const Array& in, const Array& out, int across, const Index3& tile);
void transpose_on_host(const Space& space, const Array& in, const Array& out, int across, const Index3& tile);
void fill_on_device(const Space& space, const Array& out, std::uint64_t bits);

}  // namespace tessella::detail
