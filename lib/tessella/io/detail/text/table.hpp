#pragma once

#include "tessella/io/detail/format.hpp"
#include "tessella/io/detail/text/rows.hpp"

namespace tessella::detail {

/// Works out how a table was saved: its delimiter, its header, its columns and its decimal mark. Every row from the
/// header to the last that holds something is data.
class TextTable {
 public:
  TextTable(const Path& path, const ReadOptions& options);
  TextTable(const TextTable&) = delete;

  /// Before the first row of data.
  const TextRows& start() const { return start_; }
  /// Moves to the next row that is no comment.
  static bool next_row(TextRows& rows);
  /// The chosen cell of a row, from 0 to `columns`.
  long double value(const TextRows& row, Index column) const;

  Index rows = 0;
  Index columns = 0;
  std::vector<std::string> warnings;

 private:
  using Cells = std::vector<std::string_view>;

  TextRows all_rows(char delimiter) const;
  char find_delimiter();
  char comma_or_decimals();
  void find_start();
  bool is_header(const TextRows& row) const;
  std::string columns_text() const;
  void choose_column();
  void choose_all_columns();
  void check_cells();

  std::string content_;
  ReadOptions options_;
  char decimal_;
  char delimiter_;
  TextRows start_{{}, ','};
  Cells header_;
  std::vector<bool> numeric_;  ///< for each column
  Index first_column_ = 0;
};

/// Whether a first row of these numbers may well be a header: pandas's 0, 1, 2, or years.
bool counts_like_header(const std::vector<long double>& numbers);

}  // namespace tessella::detail
