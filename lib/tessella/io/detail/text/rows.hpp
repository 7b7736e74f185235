#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tessella/core/box.hpp"
#include "tessella/io/detail/stream/files.hpp"

// The syntax of a text table: its encoding, rows, cells and numbers.

namespace tessella::detail {

/// The file's text without a byte-order mark. UTF-16 becomes UTF-8, and the spaces and the minus of typography become
/// ASCII.
std::string read_table_text(const Path& path);

class TextRows {
 public:
  /// A `delimiter` of ' ' stands for any run of spaces and tabs.
  TextRows(std::string_view content, char delimiter) : rest_(content), delimiter_(delimiter) {}

  /// Moves to the next line that is not blank, and returns false at the end.
  bool next();
  /// Likewise, past comments too.
  bool next_data() {
    while (next()) {
      if (!comment) return true;
    }
    return false;
  }
  void skip_lines(Index count);

  Index line = 0;  ///< from 1
  bool comment = false;
  bool hollow = false;                  ///< nothing but delimiters
  std::vector<std::string_view> cells;  ///< without their quotes and the blanks around them

 private:
  bool at_comment() const;
  std::string_view take_cell();
  void end_line();

  std::string_view rest_;
  char delimiter_;
  Index lines_ended_ = 0;
};

/// A cell read with a decimal point, and with a decimal comma. The other mark may group thousands, as may spaces and '.
struct CellReadings {
  std::optional<long double> with_point, with_comma;

  explicit CellReadings(std::string_view cell);
  bool is_number() const { return with_point || with_comma; }
};

}  // namespace tessella::detail
