#pragma once

#include "tessella/regions/detail/table/sums.hpp"
#include "tessella/regions/table.hpp"

// What a table can say of a region, and how that follows from its sums.
namespace tessella::detail {

enum class Measure {
  label,
  cells,
  volume,
  centroid,
  from,
  to,
  sum,
  mean,
  min,
  max,
  deviation,
  surface,
  euler,
  diameter,
  length,
  touches_low,
  touches_high,
  size_rank
};

struct ColumnKind {
  std::string name;
  Measure measure;
  int axis = 0;  ///< logical; of a length, its place from the longest

  bool needs_intensity() const { return measure >= Measure::sum && measure <= Measure::deviation; }
  /// Whether it depends on the spacing of every axis.
  bool is_a_size() const {
    return measure == Measure::volume || measure == Measure::surface || measure == Measure::diameter ||
           measure == Measure::length;
  }
};

/// All that a field of this rank can have.
std::vector<std::string> column_names(int rank);
/// The label and then the named ones; without names, the usual ones. "centroid" stands for those of all axes, and so
/// on. Throws for a name that cannot be had.
std::vector<ColumnKind> columns_named(const std::vector<std::string>& names, int rank, bool has_intensity);

/// The columns of one grid.
class ColumnMaker {
 public:
  ColumnMaker(const RegionGrid& grid, Type labels, std::vector<ColumnKind> kinds, const Spacing& spacing,
              const Spacing& origin);

  SumSet sums_needed() const;
  /// A table without rows.
  RegionTable header() const;
  /// Collective. Each region is on one rank, and the rows keep their order.
  RegionTable table(const RegionSums& sums) const;
  /// Orders as the label does.
  std::uint64_t sort_key(std::uint64_t label) const;

 private:
  RegionTable::Column empty_column(const ColumnKind& kind) const;
  RegionTable::Column column(const ColumnKind& kind, const RegionSums& sums) const;
  double value(const ColumnKind& kind, const RegionSums& sums, std::size_t row) const;
  std::array<double, 3> lengths(const RegionSums& sums, std::size_t row) const;

  RegionGrid grid_;
  Type labels_;
  std::vector<ColumnKind> kinds_;
  Spacing spacing_, origin_;
  Order to_memory_;
  std::array<double, 7> crossing_areas_{};
};

}  // namespace tessella::detail
