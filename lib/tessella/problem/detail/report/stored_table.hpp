#pragma once

#include <span>

#include "tessella/regions/table.hpp"

namespace tessella::detail {

/// A region table as 64-bit words that others own. They are the numbers of columns and of rows; three for each column,
/// with its Type and the 16 bytes of its name; and then the columns' bits, one after the other.
class StoredTable {
 public:
  explicit StoredTable(std::span<const std::uint64_t> given) : words(given) {}
  static std::vector<std::uint64_t> words_of(const RegionTable& table);

  std::size_t columns() const { return words[0]; }
  std::size_t rows() const { return words[1]; }
  std::string name(std::size_t column) const;
  Type type(std::size_t column) const { return static_cast<Type>(words[2 + 3 * column]); }
  std::span<const std::uint64_t> bits(std::size_t column) const {
    return words.subspan(2 + 3 * columns() + column * rows(), rows());
  }

  /// Whether it has a probe's one column, and not those of regions.
  bool holds_points() const { return name(0) == point_column; }
  static constexpr const char* point_column = "value";

  std::vector<double> point_values() const { return copy({point_column}).values(point_column); }

  /// Its columns, without rows.
  RegionTable header() const;
  /// Only these columns.
  RegionTable copy(const std::vector<std::string>& names) const;
  /// For words from a file.
  bool is_sound() const;

  std::span<const std::uint64_t> words;
};

}  // namespace tessella::detail
