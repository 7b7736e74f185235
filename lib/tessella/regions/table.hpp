#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tessella/core/any_array.hpp"

// This header needs no Kokkos.
namespace tessella {

/// What `measure` found, on the host: a row for each label that occurs, ascending.
class RegionTable {
 public:
  struct Column {
    std::string name;
    CellType type;  ///< int64, uint64 or float64
    std::vector<std::uint64_t> bits{};

    template <class T = double>
    T at(std::size_t row) const {
      if (type == CellType::float64) return static_cast<T>(std::bit_cast<double>(bits[row]));
      return type == CellType::int64 ? static_cast<T>(static_cast<std::int64_t>(bits[row])) : static_cast<T>(bits[row]);
    }
    friend bool operator==(const Column&, const Column&) = default;
  };

  /// One row.
  class Region {
   public:
    Region(const RegionTable& table, std::size_t row) : table_(&table), row_(row) {}
    /// Throws Error if the table has no such column.
    double operator[](std::string_view column) const { return table_->column(column).at(row_); }

   private:
    const RegionTable* table_;
    std::size_t row_;
  };

  RegionTable() = default;
  explicit RegionTable(std::vector<Column> columns) : columns_(std::move(columns)) {}

  std::size_t rows() const { return columns_.empty() ? 0 : columns_[0].bits.size(); }
  Region operator[](std::size_t row) const { return {*this, row}; }
  const std::vector<Column>& columns() const { return columns_; }
  std::vector<std::string> names() const;
  /// Throws Error if there is none of that name.
  const Column& column(std::string_view name) const;

  /// A column's values. Ask for an integer type to get all the digits of 64-bit labels.
  template <class T = double>
  std::vector<T> values(std::string_view name) const {
    const Column& found = column(name);
    std::vector<T> all(rows());
    for (std::size_t row = 0; row < all.size(); ++row) all[row] = found.at<T>(row);
    return all;
  }

  /// Compares the bits.
  friend bool operator==(const RegionTable&, const RegionTable&) = default;

 private:
  std::vector<Column> columns_;
};

}  // namespace tessella
