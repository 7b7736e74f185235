#pragma once

#include "tessella/regions/detail/flood/plateaus.hpp"

namespace tessella::detail {

/// Above a status's three bits stands the neighbour from which the cell takes its label.
inline constexpr int status_bits = 3;
/// That of a marker, and of a cell which no marker reaches.
inline constexpr int no_neighbour = 13;

/// The watershed's last stage: follows each cell's neighbours to their marker.
class Drainage {
 public:
  /// `markers` are bool, which are labelled, or have the type `out`.
  Drainage(const RegionGrid& grid, Type markers, Type out);

  std::size_t workspace_bytes() const { return arena_.bytes(); }
  /// Collective. `status` may lie in `out`.
  void run(const Line<std::uint8_t>& status, const Array& markers, const Array& out, std::byte* workspace) const;

 private:
  template <class Node>
  void run_with(const Line<std::uint8_t>& status, const Array& markers, const Array& out, std::byte* workspace) const;

  RegionGrid grid_;
  OperationPtr labelling_;
  GhostExchange ghosts_;
  Arena arena_;
  Arena::Part parents_;
  Flag has_changed_;
};

}  // namespace tessella::detail
