#pragma once

#include "tessella/regions/detail/table/columns.hpp"

namespace tessella::detail {

/// A byte for each row: 0 drops the region.
using Selector = std::function<std::vector<std::uint8_t>(const RegionTable&)>;

/// Measures the regions of a field of labels. Its calls are collective, and take the labels and maybe an intensity.
class Measurement {
 public:
  /// With `against`, a surface is only that towards this label.
  Measurement(const RegionGrid& grid, Type labels, std::vector<ColumnKind> columns, const Spacing& spacing,
              const Spacing& origin, std::uint64_t against = 0);

  static constexpr const char* algorithm = "sums along lines";
  std::size_t workspace_bytes() const { return sums_.workspace_bytes(); }
  RegionTable header() const { return columns_.header(); }

  /// The first rank gets the rows, and the others only the columns' names.
  RegionTable table(std::span<const Array> in, std::byte* workspace) const;
  /// Each rank judges an even part of the regions.
  void select(std::span<const Array> in, const Selector& keep, const Array& out, std::byte* workspace) const;

 private:
  Communicator comm_;
  ColumnMaker columns_;
  BlockSums sums_;
};

/// In surface.kokkos.cpp. It has no output, and its result is the area between the non-zero cells of the first input
/// and the rest; or, with `has_other`, those of the rest that are not zero in the second.
OperationPtr plan_surface(const RegionGrid& grid, const Spacing& spacing, bool has_other);

}  // namespace tessella::detail
