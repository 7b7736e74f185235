#pragma once

#include "tessella/io/detail/format.hpp"
#include "tessella/io/detail/text_rows.hpp"

namespace tessella::detail {

/// Works out how a table was saved: its delimiter, where its data begins, its columns and its decimal mark.
class TextTable {
 public:
  TextTable(const Path& path, const ReadOptions& options);
  TextTable(const TextTable&) = delete;

  /// Before the first row of data.
  const TextRows& start() const { return start_; }
  /// Moves to the next row of data.
  static bool next_row(TextRows& rows);
  /// The chosen cell of a row, from 0 to `columns`.
  long double value(const TextRows& row, Index column) const;

  Index rows = 0;
  Index columns = 0;
  std::vector<std::string> warnings;

 private:
  TextRows all_rows(char delimiter) const;
  char find_delimiter();
  char comma_or_decimals();
  void find_start(char delimiter);
  std::string columns_text() const;
  void choose_columns();
  void check_cells(char delimiter);

  std::string content_;
  ReadOptions options_;
  TextRows start_{{}, ','};
  std::vector<std::vector<std::string_view>> headings_;
  std::vector<bool> numeric_;  ///< for each column
  Index first_column_ = 0;
  char decimal_ = 0;
};

}  // namespace tessella::detail
